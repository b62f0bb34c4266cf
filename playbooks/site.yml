---
- name: Check the inventory
  ansible.builtin.import_playbook: plan.yml

- name: Prepare every host
  hosts: hive_master:hive_nodes
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: true
  tasks:
    - name: Install git, cron and pi-hive
      ansible.builtin.import_role:
        name: pi_hive.mind.runtime

    - name: Remove this node's install under another user or directory
      ansible.builtin.include_role:
        name: pi_hive.mind.node
        tasks_from: earlier_install
      loop: "{{ hive_host.earlier_installs | default([]) }}"
      loop_control:
        loop_var: node_earlier

    - name: Join the tailnet
      ansible.builtin.include_role:
        name: pi_hive.mind.tailnet
      when: hive_plan.on_tailnet

    - name: Install pi
      ansible.builtin.include_role:
        name: pi_hive.mind.pi
      when: hive_pi_install | bool and not hive_plan.local

    - name: Check pi's logins
      ansible.builtin.import_role:
        name: pi_hive.mind.pi
        tasks_from: logins

- name: Keep the remote on the master
  hosts: hive_master
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: true
  tasks:
    - name: Keep the git account and the bare repo
      ansible.builtin.import_role:
        name: pi_hive.mind.remote
        tasks_from: repo

- name: Join every host to the hive
  hosts: hive_master:hive_nodes
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: true
  tasks:
    - name: Let the nodes in
      ansible.builtin.import_role:
        name: pi_hive.mind.remote
        tasks_from: access
      when: not hive_plan.local

    - name: Keep the working tree, sync it and schedule cron
      ansible.builtin.import_role:
        name: pi_hive.mind.node

- name: Share the starting content from the master
  hosts: hive_master
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: true
  tasks:
    - name: Keep the git rules, the memory files and the skill
      ansible.builtin.import_role:
        name: pi_hive.mind.mind
        tasks_from: share

- name: Leave every host with the same mind
  hosts: hive_master:hive_nodes
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: true
  tasks:
    - name: Sync again if anything was sent
      ansible.builtin.import_role:
        name: pi_hive.mind.node
        tasks_from: catch_up
