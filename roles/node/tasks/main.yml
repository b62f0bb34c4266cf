---
- name: Find the master on the tailnet
  ansible.builtin.include_tasks: discover.yml
  when:
    - node_discovers | bool
    - not hostvars[hive_plan.master].hive_tailnet.ip | default('')

- name: Join as the user who runs pi
  become: true
  become_user: "{{ hive_user }}"
  block:
    - name: Keep the working tree
      pi_hive.mind.working_tree:
        path: "{{ hive_plan.places.agent_dir }}"
        node: "{{ inventory_hostname }}"
        origin: "{{ node_url if hive_plan.needs_key else hive_plan.places.remote_path }}"
        origin_owner: "{{ hive_plan.remote.local_owner }}"
        host_keys: "{{ remote_access.host_keys | default([]) if hive_plan.needs_key else [] }}"
        connect_to: "{{ node_tailnet.ip | default('') if node_discovers | bool else '' }}"
        settings: "{{ hive_plan.settings }}"
        mirror: "{{ node_mirror }}"
        find_pi: "{{ not hive_plan.local }}"
        extension: "{{ lookup('template', 'pi-hive.ts.j2') }}"
      register: node_tree

    - name: Refill an empty remote from the mirror
      pi_hive.mind.sync:
        path: "{{ hive_plan.places.agent_dir }}"
        subject: "join: {{ inventory_hostname }}"
        from_mirror: true
      register: node_refill
      ignore_errors: true  # a mirror that is down must not keep the hive from starting
      when:
        - node_mirror | length > 0
        - remote_repo.empty | default(false)
        - not ansible_check_mode

    - name: Sync, and prove that this node can fetch and push
      pi_hive.mind.sync:
        path: "{{ hive_plan.places.agent_dir }}"
        subject: "{{ 'join: ' ~ inventory_hostname if node_tree.joined | default(false) else omit }}"
        prove: true
      register: node_sync
      # Memory on its way between nodes is the hive's daily work, not a change to the host.
      changed_when: node_sync is changed and node_tree is changed
      when: not ansible_check_mode

    - name: Record that this node's former name is no longer in use
      pi_hive.mind.shared_content:
        path: "{{ hive_plan.places.agent_dir }}"
        left: "{{ hive_terms.former_names }}"
      when: hive_terms.former_names | length > 0

- name: Schedule the sync, the upkeep and the checkpoint
  pi_hive.mind.schedule:
    user: "{{ hive_user }}"
    file: "{{ hive_plan.places.crontab or omit }}"
    lines: "{{ lookup('template', 'crontab.j2') }}"
