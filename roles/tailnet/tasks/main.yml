---
- name: See where the host stands on the tailnet
  pi_hive.mind.tailnet:
    join: false
    ssh: "{{ tailnet_serves_ssh }}"
  register: hive_tailnet

- name: Bring the host onto the tailnet
  ansible.builtin.include_tasks: join.yml
  when: hive_tailnet.lacks != '' and hive_tailscale_join | bool

- name: Point out that Tailscale SSH answers in place of OpenSSH
  ansible.builtin.debug:
    msg: >-
      Tailscale SSH is on here, so the tailnet policy and not the nodes' keys decides who reaches the hive.
      Set hive_transport to tailscale_ssh, or run `sudo tailscale set --ssh=false` here.
  when:
    - hive_tailnet.ssh and hive_transport == 'tailscale'
    - inventory_hostname in groups.hive_master and hive_master_port | int == 22
