---
- name: Take the key out of authorized_keys  # noqa: run-once[task]
  pi_hive.mind.remote_access:
    account: "{{ remote_account }}"
    nodes: "{{ dict(hive_leavers | product([''])) }}"
  delegate_to: "{{ hive_plan.master }}"
  run_once: true
  ignore_unreachable: true
  register: remote_revoked

- name: Stop, since nothing was revoked
  ansible.builtin.fail:
    msg: "{{ hive_plan.master }} did not answer, so no key was revoked. Try again."
  when: remote_revoked is unreachable

- name: Stop, since there is no such node
  ansible.builtin.fail:
    msg: >-
      {{ hive_leave }} is not in hive_nodes and has no key.
      These have one: {{ remote_revoked.nodes | join(', ') or 'none' }}.
  when:
    - remote_revoked is not changed
    - hive_leave | string not in hive_known
