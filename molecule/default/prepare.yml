---
- name: Test the bare hosts
  ansible.builtin.import_playbook: ../shared/pytest.yml
  vars:
    tests: test_bare_hosts.py
