---
# The master may know that key under a name that the node had earlier.
- name: Ask the node for its key
  pi_hive.mind.node_key:
  become: true
  become_user: "{{ hive_plan.user }}"
  check_mode: true
  diff: false
  changed_when: false
  ignore_errors: true  # it is then revoked by name
  register: remote_own_key
  when: inventory_hostname == hive_leave | string and hive_last_sync is not unreachable

- name: Take the key out of authorized_keys  # noqa: run-once[task]
  pi_hive.mind.remote_access:
    account: "{{ remote_account }}"
    revoke: "{{ (['all'] if hive_plan.master in hive_leavers else hive_leavers) + remote_own_keys }}"
  delegate_to: "{{ hive_plan.master }}"
  run_once: true
  ignore_unreachable: true
  register: remote_revoked

- name: Stop, since nothing was revoked
  ansible.builtin.fail:
    msg: "{{ hive_plan.master }} did not answer, so no key was revoked. Try again."
  when: remote_revoked is unreachable

- name: Stop, since no key has that name
  ansible.builtin.fail:
    msg: >-
      Nothing was revoked, because no key has the name {{ hive_leave }}.
      These have one: {{ remote_revoked.nodes | join(', ') or 'none' }}.
      If the node was renamed, give the name that it had.
  vars:
    remote_maybe_renamed: >-
      {{ hive_leave | string in groups.hive_nodes | default([]) and remote_own_keys | length == 0
         and remote_revoked.nodes | difference(groups.hive_nodes) | length > 0 }}
  when:
    - remote_revoked is not changed
    - hive_leave | string not in hive_known or remote_maybe_renamed | bool
