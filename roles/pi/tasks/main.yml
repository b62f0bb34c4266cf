---
- name: Look for the user's pi
  pi_hive.mind.pi_info:
    user: "{{ hive_user }}"
    agent_dir: "{{ hive_agent_dir }}"
  register: pi_found

- name: Place the credentials
  ansible.builtin.include_tasks: auth.yml
  when: hive_pi_auth is truthy and not pi_found.has_auth

- name: Install pi, or upgrade the one that was installed here
  ansible.builtin.include_tasks: install.yml
  when: not pi_found.pi or (pi_found.target.startswith(pi_releases) and pi_found.target != pi_launcher)
