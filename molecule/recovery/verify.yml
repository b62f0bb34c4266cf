---
- name: Break the hive and mend it
  ansible.builtin.import_playbook: ../shared/pytest.yml
  vars:
    tests: test_recovery.py
