---
# In check mode the apt module fails on a host that lacks python3-apt.
- name: Say what would be installed and started
  ansible.builtin.debug:
    msg: "Would install {{ hive_host.missing_packages | join(', ') or 'nothing' }}, and see that cron runs."
  changed_when: true
  when:
    - ansible_check_mode
    - hive_host.missing_packages | length > 0 or not hive_host.cron_running

- name: Install the missing packages
  ansible.builtin.apt:
    name: "{{ hive_host.missing_packages }}"
    update_cache: true
    install_recommends: false
  when: hive_host.missing_packages | length > 0 and not ansible_check_mode

- name: Start cron
  ansible.builtin.service:
    name: cron
    state: started
    enabled: "{{ hive_host.systemd or omit }}"
    use: "{{ 'systemd' if hive_host.systemd else 'sysvinit' }}"
  when: not hive_host.cron_running and not ansible_check_mode

- name: Say how to start cron at boot
  ansible.builtin.debug:
    msg: >-
      {{ inventory_hostname }} has no systemd, so cron runs only until it next shuts down.
      On WSL, add the line "command = service cron start" under [boot] in /etc/wsl.conf.
  when: not hive_host.cron_at_boot
