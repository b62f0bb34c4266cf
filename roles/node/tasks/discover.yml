---
- name: Ask the master for its tailnet address
  pi_hive.mind.tailnet_info:
  delegate_to: "{{ hive_plan.master }}"
  register: node_master_tailnet

- name: Stop, since the master has no tailnet address
  ansible.builtin.fail:
    msg: >-
      {{ hive_plan.master }} is not on the tailnet. Run site.yml on it with hive_transport tailscale,
      or set hive_master_address.
  when: not node_master_tailnet.ip and not ansible_check_mode
