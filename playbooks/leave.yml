---
- name: Check the inventory
  ansible.builtin.import_playbook: plan.yml

- name: Take a node out of the hive
  hosts: hive_master:hive_nodes
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: true
    hive_leaves: "{{ inventory_hostname == hive_leave | string }}"
  tasks:
    - name: Stop unless one side node is named
      ansible.builtin.fail:
        msg: >-
          Name a side node with -e hive_leave=NODE. To retire the master, first put another host
          in hive_master and run site.yml.
      when: hive_leave | default('') | string in ['', hive_plan.master]

    - name: Stop, since the sandbox has no such node
      ansible.builtin.fail:
        msg: "{{ hive_leave }} is not in hive_nodes."
      when: hive_plan.local and hive_leave | string not in groups.hive_nodes | default([])

    - name: Send the node's last work
      pi_hive.mind.sync:
        path: "{{ hive_plan.places.agent_dir }}"
      become: true
      become_user: "{{ hive_plan.user }}"
      register: hive_last_sync
      ignore_unreachable: true
      ignore_errors: true  # its files stay, and a node that cannot sync must still be able to leave
      when: hive_leaves | bool

    - name: Revoke its key
      ansible.builtin.import_role:
        name: pi_hive.mind.remote
        tasks_from: revoke
      when: not hive_plan.local

    - name: Remove its cron jobs, command and extension
      ansible.builtin.import_role:
        name: pi_hive.mind.node
        tasks_from: leave
      when: hive_leaves | bool and hive_last_sync is not unreachable

    - name: Say what is left to do  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ lookup('template', 'left.j2').splitlines() }}"
      run_once: true
