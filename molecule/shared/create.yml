---
- name: Create the test hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the scenario's platforms
      ansible.builtin.command:
        argv: ["{{ test_hosts }}", create, "{{ molecule_yml.platforms | to_json }}"]
      changed_when: true
