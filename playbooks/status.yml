---
- name: Check the inventory
  ansible.builtin.import_playbook: plan.yml

- name: Show the fleet
  hosts: hive_master:hive_nodes
  gather_facts: false
  become: true
  become_user: "{{ hive_plan.user }}"
  vars:
    ansible_pipelining: true
  tasks:
    - name: Ask each node
      pi_hive.mind.status_info:
        path: "{{ hive_plan.places.agent_dir }}"
      register: hive_status
      ignore_unreachable: true
      ignore_errors: true  # the failure becomes this node's row

    - name: Show the table  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ dict(ansible_play_hosts | zip(hive_answers)) | pi_hive.mind.fleet_table }}"
      vars:
        hive_answers: "{{ ansible_play_hosts | map('extract', hostvars, 'hive_status') }}"
      run_once: true

    - name: Fail where a node needs attention
      ansible.builtin.fail:
        msg: "{{ hive_status.attention | default([hive_status.msg]) | join(' ') }}"
      when:
        - hive_status is not unreachable
        - hive_status is failed or hive_status.attention | length > 0
