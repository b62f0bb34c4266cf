---
# Runs the scenario's tests, or the file named by `tests`. They are a story, so a failure ends the run.
- name: Test the scenario's hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run pytest
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, pytest, -xv, --durations=5, "{{ tests | default('.') }}"]
        chdir: "{{ lookup('env', 'MOLECULE_SCENARIO_DIRECTORY') }}"
      register: story
      changed_when: true

    - name: Show the results
      ansible.builtin.debug:
        var: story.stdout
