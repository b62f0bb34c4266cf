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
    hive_on_tailnet: "{{ hive_plan.needs_key and not hive_plan.remote.address }}"
    hive_address: >-
      {{ hive_plan.remote.address or hive_tailnet.name | default('') or hive_tailnet.ip | default('') }}
    hive_url: ssh://{{ hive_plan.remote.user }}@{{ hive_address }}{{ hive_plan.remote.suffix }}
    hive_strangers: "{{ hive_keys.nodes | default([]) | difference(groups.hive_nodes | default([])) }}"
  tasks:
    - name: Ask the master
      when: not hive_plan.local
      become: true
      become_user: root
      delegate_to: "{{ hive_plan.master }}"
      ignore_unreachable: true
      ignore_errors: true  # noqa: ignore-errors - the table then says that the keys are unknown
      block:
        - name: List the keys  # noqa: run-once[task]
          pi_hive.mind.remote_access:
            account: "{{ hive_plan.remote.user }}"
          check_mode: true
          run_once: true
          register: hive_keys

        - name: Find its tailnet address
          pi_hive.mind.tailnet_info:
          register: hive_tailnet
          when: hive_on_tailnet | bool and hive_keys is not unreachable

    - name: Ask each node
      pi_hive.mind.status_info:
        path: "{{ hive_plan.places.agent_dir }}"
        master: "{{ hive_plan.master }}"
        origin: "{{ hive_plan.places.remote_path if not hive_plan.needs_key else hive_url if hive_address else omit }}"
      register: hive_status
      ignore_unreachable: true
      ignore_errors: true  # the failure becomes this node's row

    - name: Show the table  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ dict(ansible_play_hosts | zip(hive_answers)) | pi_hive.mind.fleet_table(hive_keys, hive_strangers) }}"
      vars:
        hive_answers: "{{ ansible_play_hosts | map('extract', hostvars, 'hive_status') }}"
      run_once: true

    - name: Fail where a node needs attention
      ansible.builtin.fail:
        msg: "{{ hive_status.attention | default([hive_status.msg]) | join(' ') }}"
      when:
        - hive_status is not unreachable
        - hive_status is failed or hive_status.attention | length > 0

    - name: Fail, since a node outside the inventory has access  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: "{{ hive_strangers | join(', ') }}: not in the inventory, but still has a key. Revoke it with leave.yml."
      run_once: true
      when: hive_strangers | length > 0
