---
# `make setup` copies this example to hosts.yml, which is yours: git ignores it, and no upgrade changes it.
# Name each machine as you would to ssh, or give its address. docs/variables.md has every setting.
all:
  vars:
    ansible_user: root  # the account that Ansible logs in to; any other needs sudo
    hive_carry_work: true  # lets /hive bring fetch unfinished code from another node
    # hive_user: me  # the account that runs pi, if it is not root
    # hive_private: [~/clients]  # folders whose sessions never leave their node
    # hive_transport: ssh  # for a network other than Tailscale, together with the next line
    # hive_master_address: master.example.com  # where the nodes reach the master

hive_master:
  hosts:
    master:  # the one machine that is always on

hive_nodes:
  hosts:
    wsl:  # all the others, one a line
    air:  # or, in full: {ansible_host: 192.0.2.12, ansible_user: me, hive_user: me}
