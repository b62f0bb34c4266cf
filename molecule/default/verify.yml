---
- name: Test the hive
  ansible.builtin.import_playbook: ../shared/pytest.yml
  vars:
    tests: test_hive.py
