---
node_tailnet: "{{ hostvars[hive_plan.master].hive_tailnet | default(node_master_tailnet) }}"
node_discovers: "{{ hive_plan.needs_key and not hive_plan.remote.address }}"
# A dry run has not put the master on the tailnet.
node_address: >-
  {{ hive_plan.remote.address or node_tailnet.name | default('') or node_tailnet.ip | default('')
     or hive_plan.master }}
node_url: ssh://{{ hive_plan.remote.user }}@{{ node_address }}{{ hive_plan.remote.suffix }}
node_others: "{{ ansible_play_hosts | reject('eq', inventory_hostname) | list }}"
node_mirror: "{{ hive_mirror | default('', true) if inventory_hostname == hive_plan.master else '' }}"
