---
# The master has changed. A node that sleeps through this run must not go on syncing with the old one.
- name: Take in what only the old remote has
  pi_hive.mind.sync:
    path: "{{ hive_plan.places.agent_dir }}"
  become: true
  become_user: "{{ hive_user }}"
  failed_when: false  # the old master may be gone
  changed_when: false

- name: Bring the old master's git shell up to date
  pi_hive.mind.remote_access:
    account: "{{ remote_account }}"
    shell: "{{ hive_plan.remote.shell }}"
    shell_script: "{{ lookup('template', 'git-only.j2') }}"
  when: remote_was_here | bool

- name: Close the old remote
  pi_hive.mind.old_remote:
    path: "{{ hive_plan.places.agent_dir }}"
    master: "{{ hive_plan.master }}"
    machine: "{{ hive_master_host.machine }}"
    account: "{{ remote_account }}"
  become: true
  become_user: "{{ 'root' if remote_was_here | bool else hive_user }}"
  register: remote_old

# The shell stays, to tell the nodes that slept where the hive went.
- name: Take away what a master needs when its user is not root
  when: remote_was_here | bool and remote_old is changed and not hive_host.root
  block:
    - name: Remove the sudo rule
      ansible.builtin.file:
        path: /etc/sudoers.d/pi-hive
        state: absent

    - name: Remove the repo's upkeep from root's crontab
      pi_hive.mind.schedule:
        user: root
        lines: ""

- name: Say what became of the old remote  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ remote_closed if 'closed' in remote_answers else remote_silent }}"
  vars:
    remote_answers: >-
      {{ ansible_play_hosts | map('extract', hostvars) | map(attribute='remote_old.answer', default='') }}
    remote_closed: >-
      The old remote now refuses every node. Run site.yml again for any node that was asleep.
      {{ remote_path }} on the old master still holds the history: delete it when you no longer want it.
    remote_silent: >-
      WARNING: the old remote could not be closed. If that machine is on, or comes back, a node that this run
      did not reach will sync with it. Add it to hive_nodes and run site.yml, or move its {{ remote_path }} away.
  run_once: true
  when: not ansible_check_mode and 'same' not in remote_answers
