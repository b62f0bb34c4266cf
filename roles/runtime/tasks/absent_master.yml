---
- name: Look at the master
  pi_hive.mind.host_info:
    remote_path: "{{ hive_plan.places.remote_path }}"
    account: "{{ hive_plan.remote.user }}"
    shell: "{{ hive_plan.remote.shell }}"
  delegate_to: "{{ hive_plan.master }}"
  register: runtime_master

- name: Stop, since the master is not set up
  ansible.builtin.fail:
    msg: "{{ hive_plan.master }} holds no hive yet. Add it to --limit, or leave --limit out."
  when: not runtime_master.account_ready
