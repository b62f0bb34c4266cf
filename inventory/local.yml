---
# Three nodes as folders of .sandbox, on this machine. It needs no root and changes nothing else.
all:
  vars:
    hive_transport: local
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

hive_master:
  hosts:
    master:

hive_nodes:
  hosts:
    wsl:
    air:
