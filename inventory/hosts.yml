---
# Your hive. Each name is one that `ssh root@NAME` reaches from here; otherwise add its address:
#   air: {ansible_host: 192.0.2.12, ansible_user: me}
# docs/variables.md lists what else you can set.
all:
  vars:
    ansible_user: root
    hive_carry_work: true  # unfinished code travels with its conversation
    # hive_private: [~/clients]  # sessions in these folders stay on their node
    # Without Tailscale:
    # hive_transport: ssh
    # hive_master_address: master.example.com

hive_master:  # exactly one: the machine that is always on
  hosts:
    master:

hive_nodes:  # one line a machine
  hosts:
    wsl:
    air:
