---
- name: Check the inventory
  ansible.builtin.import_playbook: plan.yml

- name: Bring up the hive
  hosts: hive_master:hive_nodes
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: true
  tasks:
    - name: Install git, cron and pi-hive
      ansible.builtin.import_role:
        name: pi_hive.mind.runtime

    - name: Join the tailnet
      ansible.builtin.include_role:
        name: pi_hive.mind.tailnet
      when: hive_plan.on_tailnet

    - name: Install pi
      ansible.builtin.include_role:
        name: pi_hive.mind.pi
      when: hive_pi_install | bool and not hive_plan.local

    - name: Keep the remote
      ansible.builtin.import_role:
        name: pi_hive.mind.remote

    - name: Join the hive
      ansible.builtin.import_role:
        name: pi_hive.mind.node

    - name: Share the starting content
      ansible.builtin.import_role:
        name: pi_hive.mind.mind

    - name: Leave every node with the same mind
      ansible.builtin.import_role:
        name: pi_hive.mind.node
        tasks_from: catch_up
