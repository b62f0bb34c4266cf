---
- name: Destroy the test hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the scenario's containers and network
      ansible.builtin.command:
        argv: ["{{ test_hosts }}", destroy]
      changed_when: true
