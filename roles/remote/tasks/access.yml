---
- name: Leave the old master
  ansible.builtin.include_tasks: move.yml
  when: hive_terms.moves

- name: Make this node's key
  pi_hive.mind.node_key:
    renew: true
  become: true
  become_user: "{{ hive_user }}"
  register: remote_new_key
  when: hive_plan.needs_key and hive_terms.new_key

- name: Offer this node's key
  ansible.builtin.set_fact:
    remote_key: "{{ remote_new_key.public_key | default(hive_host.public_key) }}"
  when: hive_plan.needs_key

# Only the nodes in this run are named, so one that is asleep or outside --limit keeps its key.
- name: Authorise the nodes' keys for the one repo  # noqa: run-once[task]
  pi_hive.mind.remote_access:
    account: "{{ remote_account }}"
    shell: "{{ hive_plan.remote.shell }}"
    shell_script: "{{ lookup('template', 'git-only.j2') }}"
    local_user: "{{ remote_local_user }}"
    sudoers: "{{ lookup('template', 'sudoers.j2') }}"
    check_sshd: "{{ hive_transport != 'tailscale_ssh' }}"
    nodes: "{{ dict(remote_nodes | zip(remote_nodes | map('extract', hostvars, 'remote_key'))) }}"
  vars:
    remote_nodes: "{{ ansible_play_hosts | reject('eq', hive_plan.master) | list }}"
  delegate_to: "{{ hive_plan.master }}"
  run_once: true
  register: remote_access
