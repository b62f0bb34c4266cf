---
- name: Check that the credentials are a JSON object
  block:
    # A parser's error would quote the secret.
    - name: Parse the credentials
      ansible.builtin.assert:
        that: hive_pi_auth is mapping or hive_pi_auth | from_json is mapping
      no_log: true
  rescue:
    - name: Stop, since pi could not read the credentials
      ansible.builtin.fail:
        msg: hive_pi_auth is not a JSON object. Set it to the content of an auth.json, as text or a mapping.

- name: Make the agent directory
  ansible.builtin.file:
    path: "{{ hive_agent_dir }}"
    state: directory
    owner: "{{ hive_user }}"
    group: "{{ pi_found.group }}"
    mode: "0700"

- name: Write auth.json
  ansible.builtin.copy:
    dest: "{{ hive_agent_dir }}/auth.json"
    content: "{{ hive_pi_auth | to_nice_json if hive_pi_auth is mapping else hive_pi_auth }}"
    owner: "{{ hive_user }}"
    group: "{{ pi_found.group }}"
    mode: "0600"
    force: false
  no_log: true
  diff: false
