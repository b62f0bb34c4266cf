---
- name: Check the inventory
  ansible.builtin.import_playbook: plan.yml

- name: Converge the fleet now
  hosts: hive_master:hive_nodes
  gather_facts: false
  become: true
  become_user: "{{ hive_plan.user }}"
  vars:
    ansible_pipelining: true
  tasks:
    - name: Sync every node
      pi_hive.mind.sync:
        path: "{{ hive_plan.places.agent_dir }}"
      register: hive_sync

    - name: Take in what the others have just sent
      pi_hive.mind.sync:
        path: "{{ hive_plan.places.agent_dir }}"
      when:
        - not ansible_check_mode
        - ansible_play_hosts | map('extract', hostvars, 'hive_sync') | selectattr('pushed') | list | length > 0
