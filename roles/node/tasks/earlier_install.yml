---
# hive_user or hive_agent_dir has changed. node_earlier has what they were.
- name: Send the last work of {{ node_earlier.user }}
  pi_hive.mind.sync:
    path: "{{ node_earlier.path }}"
  become: true
  become_user: "{{ node_earlier.user }}"
  ignore_errors: true  # noqa: ignore-errors - its files stay, and the failure is shown
  when: node_earlier.path | length > 0

- name: Remove the cron jobs of {{ node_earlier.user }}
  pi_hive.mind.schedule:
    user: "{{ node_earlier.user }}"
    lines: ""

- name: Remove the extension of {{ node_earlier.user }}
  pi_hive.mind.leave:
    path: "{{ node_earlier.path }}"
  become: true
  become_user: "{{ node_earlier.user }}"
  when: node_earlier.path | length > 0

- name: Say what stays
  ansible.builtin.debug:
    msg: "{{ node_earlier.path }} is no longer part of the hive. Its files stay until you delete them."
  when: node_earlier.path | length > 0
