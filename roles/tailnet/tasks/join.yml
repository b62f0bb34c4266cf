---
- name: Install Tailscale
  ansible.builtin.include_tasks: install.yml
  when: hive_tailnet.lacks == 'install'

- name: Start tailscaled
  ansible.builtin.service:
    name: tailscaled
    state: started
  when: hive_tailnet.lacks != 'login' and not ansible_check_mode

- name: Log in to the tailnet
  pi_hive.mind.tailnet:
    auth_key: "{{ hive_tailscale_auth_key }}"
    login_server: "{{ hive_tailscale_login_server }}"
    flags: "{{ hive_tailscale_up_flags }}"
    timeout: "{{ hive_tailscale_timeout }}"
    ssh: "{{ tailnet_serves_ssh }}"
  register: hive_tailnet
