---
- name: Remove the cron jobs
  pi_hive.mind.schedule:
    user: "{{ hive_user }}"
    file: "{{ hive_plan.places.crontab or omit }}"
    jobs: []

- name: Remove the command
  pi_hive.mind.engine:
    command: "{{ hive_plan.places.command }}"
    library: "{{ hive_plan.places.library }}"

- name: Remove the extension
  ansible.builtin.file:
    path: "{{ hive_plan.places.agent_dir }}/extensions/pi-hive.ts"
    state: absent
