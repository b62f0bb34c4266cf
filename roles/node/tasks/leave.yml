---
- name: Remove the cron jobs
  pi_hive.mind.schedule:
    user: "{{ hive_user }}"
    file: "{{ hive_plan.places.crontab or omit }}"
    lines: ""

- name: Remove the command
  pi_hive.mind.engine:
    command: "{{ hive_plan.places.command }}"
    library: "{{ hive_plan.places.library }}"

- name: Remove the extension, and move away what pi cannot use without the command
  pi_hive.mind.leave:
    path: "{{ hive_plan.places.agent_dir }}"
  become: true
  become_user: "{{ hive_user }}"
  register: node_left
