---
- name: Take the key out of authorized_keys  # noqa: run-once[task]
  pi_hive.mind.remote_access:
    path: "{{ hive_plan.places.remote_path }}"
    account: "{{ hive_plan.remote.user }}"
    nodes: "{{ {hive_leave | string: ''} }}"
  delegate_to: "{{ hive_plan.master }}"
  run_once: true
  ignore_unreachable: true
  register: remote_revoked

- name: Stop, since nothing was revoked
  ansible.builtin.fail:
    msg: "{{ hive_plan.master }} did not answer, so {{ hive_leave }} still has its key. Try again."
  when: remote_revoked is unreachable

- name: Stop, since there is no such node
  ansible.builtin.fail:
    msg: >-
      {{ hive_leave }} is not in hive_nodes and has no key.
      These have one: {{ remote_revoked.nodes | join(', ') or 'none' }}.
  when: remote_revoked is not changed and hive_leave | string not in groups.hive_nodes | default([])
