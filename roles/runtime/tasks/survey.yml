---
- name: Look at each host
  pi_hive.mind.host_info:
    user: "{{ omit if hive_plan.local else hive_user }}"
    node: "{{ inventory_hostname }}"
    guessed: "{{ hive_plan.guessed }}"
    agent_dir: "{{ hive_plan.places.agent_dir }}"
    remote_path: "{{ hive_plan.places.remote_path if not hive_plan.needs_key else omit }}"
    account: "{{ hive_plan.remote.local_owner or omit }}"
    shell: "{{ hive_plan.remote.shell }}"
  register: hive_host

- name: Stop, since the nodes need the master
  ansible.builtin.fail:
    msg: >-
      Nothing was changed, because {{ hive_plan.master }} failed or did not answer: see above.
      If it is lost for good, put another host in hive_master.
  when:
    - hive_plan.master in ansible_play_hosts_all
    - hive_plan.master not in ansible_play_hosts

- name: Stop, since a host is not as the inventory says
  ansible.builtin.fail:
    msg: >-
      Nothing was changed, because {{ runtime_refused | join(', ') }} failed: see above.
      Put that right, or go on without it: --limit '!{{ runtime_refused | join(',!') }}'
  when: runtime_refused | length > 0

- name: Look at a master that --limit leaves out
  ansible.builtin.include_tasks: absent_master.yml
  when: hive_plan.needs_key and hive_plan.master not in ansible_play_hosts_all

- name: Decide how each host joins
  pi_hive.mind.admit:
    remote: "{{ hive_master_host.remote }}"
  register: hive_terms
