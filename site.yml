---
- name: Bring up the hive
  ansible.builtin.import_playbook: playbooks/site.yml
