"""The promises about check mode and diff that the modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Reports what would change and changes nothing, also on a host that has no git yet.
    support: full
  diff_mode:
    description: Shows each file, setting or crontab that changes.
    support: full
"""

    INFO = r"""
options: {}
attributes:
  check_mode:
    description: Only reads, so check mode makes no difference.
    support: full
  diff_mode:
    description: Changes nothing, so there is no diff.
    support: N/A
"""
