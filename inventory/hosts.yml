---
# Your hive. Set each ansible_host to a name or address at which you can log in from here.
# docs/variables.md lists what else you can set.
all:
  vars:
    ansible_user: root
    # Without Tailscale:
    # hive_transport: ssh
    # hive_master_address: master.example.com

hive_master:  # exactly one: the machine that is always on
  hosts:
    master:
      ansible_host: master.invalid

hive_nodes:  # one line a machine
  hosts:
    wsl: {ansible_host: wsl.invalid}
    air: {ansible_host: air.invalid}
