---
# -e hive_leave=NODE takes one side node out. -e hive_leave=all takes the whole hive down. No data is deleted.
- name: Check the inventory
  ansible.builtin.import_playbook: plan.yml

- name: Leave the hive
  hosts: hive_master:hive_nodes
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: true
    hive_leavers: "{{ ansible_play_hosts_all if hive_leave == 'all' else [hive_leave | string] }}"
    hive_leaves: "{{ inventory_hostname in hive_leavers }}"
    hive_listed: "{{ hostvars[hive_plan.master].hive_roster.engines | default({}) | list }}"
    hive_known: "{{ ['all'] + groups.hive_nodes | default([]) + hive_listed }}"
  tasks:
    - name: Stop unless one side node, or all, is named
      ansible.builtin.fail:
        msg: >-
          Name a side node with -e hive_leave=NODE, or take the whole hive down with -e hive_leave=all.
          To retire the master alone, first put another host in hive_master and run site.yml.
      when: hive_leave | default('') | string in ['', hive_plan.master]

    - name: Ask the master which nodes the hive knows
      pi_hive.mind.status_info:
        path: "{{ hive_plan.places.agent_dir }}"
        ask: false
      become: true
      become_user: "{{ hive_plan.user }}"
      register: hive_roster
      ignore_unreachable: true
      ignore_errors: true  # a master whose own tree is damaged must still be able to revoke a key
      when: inventory_hostname in groups.hive_master and hive_leave | string not in hive_known

    - name: Stop, since the sandbox has no such node
      ansible.builtin.fail:
        msg: "{{ hive_leave }} is not in hive_nodes."
      when: hive_plan.local and hive_leave | string not in hive_known

    - name: Send the last work
      pi_hive.mind.sync:
        path: "{{ hive_plan.places.agent_dir }}"
      become: true
      become_user: "{{ hive_plan.user }}"
      register: hive_last_sync
      ignore_unreachable: true
      ignore_errors: true  # its files stay, and a node that cannot sync must still be able to leave
      when: hive_leaves | bool

    - name: Take in the last work of the others
      pi_hive.mind.sync:
        path: "{{ hive_plan.places.agent_dir }}"
      become: true
      become_user: "{{ hive_plan.user }}"
      register: hive_last_fetch
      ignore_errors: true
      when: hive_leave == 'all' and hive_last_sync is not unreachable and hive_last_sync is succeeded

    - name: Revoke the key
      ansible.builtin.import_role:
        name: pi_hive.mind.remote
        tasks_from: revoke
      when: not hive_plan.local

    - name: Remove the cron jobs, command and extension
      ansible.builtin.import_role:
        name: pi_hive.mind.node
        tasks_from: leave
      when: hive_leaves | bool and hive_last_sync is not unreachable

- name: Finish on the master
  hosts: hive_master
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: true
  tasks:
    - name: Record that the node has left
      pi_hive.mind.shared_content:
        path: "{{ hive_plan.places.agent_dir }}"
        left: "{{ [hive_leave | string] | union(hive_former_names) }}"
      vars:
        hive_former_names: "{{ remote_revoked.revoked | default([]) | difference(groups.hive_nodes | default([])) }}"
      become: true
      become_user: "{{ hive_plan.user }}"
      register: hive_recorded
      ignore_errors: true  # the key is revoked all the same, and the summary says what is missing
      when: hive_leave != 'all'

    - name: Close the remote
      ansible.builtin.import_role:
        name: pi_hive.mind.remote
        tasks_from: close
      when: hive_leave == 'all' and not hive_plan.local

- name: Sum up
  hosts: hive_master:hive_nodes
  gather_facts: false
  tasks:
    - name: Say what is left to do  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ lookup('template', 'left.j2').splitlines() }}"
      run_once: true
