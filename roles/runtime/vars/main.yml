---
# The launcher names the agent directory only where it is not pi's usual one.
runtime_usual_dir: "{{ hive_host.home | default('') }}/.pi/agent"
runtime_default_dir: "{{ '' if hive_plan.places.agent_dir == runtime_usual_dir else hive_plan.places.agent_dir }}"
runtime_refused: >-
  {{ ansible_play_hosts_all | zip(ansible_play_hosts_all | map('extract', hostvars, 'hive_host'))
     | rejectattr(1, 'unreachable') | selectattr(1, 'failed') | map('first') | list }}
