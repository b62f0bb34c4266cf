---
# Every other playbook starts with this one. It contacts no host.
- name: Check the inventory
  # With no master the play still needs a host, to say what is wrong.
  hosts: "{{ 'hive_master:hive_nodes' if groups.hive_master | default([]) else 'all:localhost' }}"
  gather_facts: false
  any_errors_fatal: true
  roles:
    - pi_hive.mind.hive
  tasks:
    - name: Work out what each host should have
      pi_hive.mind.plan:
      register: hive_plan

    - name: Keep the sandbox on this machine
      ansible.builtin.set_fact:
        ansible_connection: local
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_python_interpreter | default(ansible_playbook_python) }}"
      when: hive_plan.local
