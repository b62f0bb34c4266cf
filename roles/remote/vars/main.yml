---
# The templates use these. The last is empty if --limit leaves the master out, and its sudo rule then stays.
remote_path: "{{ hive_plan.places.remote_path }}"
remote_account: "{{ hive_plan.remote.user }}"
remote_local_user: "{{ hostvars[hive_plan.master].hive_plan.user | default('') }}"
remote_was_here: "{{ hive_host.node.origin.startswith('/') and hive_plan.needs_key }}"
remote_own_keys: >-
  {{ ansible_play_hosts | map('extract', hostvars) | map(attribute='remote_own_key.public_key', default='')
     | select | list }}
