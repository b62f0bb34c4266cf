---
# This comes after every node's first sync, so a starter is created only where nobody had the real file.
- name: Create what the hive lacks
  pi_hive.mind.shared_content:
    path: "{{ hive_plan.places.agent_dir }}"
    starters:
      AGENTS.md: "{{ lookup('template', 'AGENTS.md.j2') }}"
      memory/semantic-memory.md: "{{ lookup('template', 'semantic-memory.md.j2') }}"
      memory/working-memory.md: "{{ lookup('template', 'working-memory.md.j2') }}"
      memory/episodic-memory.md: "{{ lookup('template', 'episodic-memory.md.j2') }}"
      memory/diary/.gitkeep: ""
      skills/remember/SKILL.md: "{{ lookup('template', 'SKILL.md.j2') }}"
    upgrades:
      AGENTS.md: "{{ mind_released_instructions }}"
      skills/remember/SKILL.md: "{{ mind_released_skills }}"
    nodes: "{{ mind_sandbox_nodes if hive_plan.local else remote_access.nodes | default([]) }}"
    blocks:
      .gitattributes: "{{ lookup('template', 'gitattributes.j2') }}"
      .gitignore: "{{ lookup('template', 'gitignore.j2') }}"
  become: true
  become_user: "{{ hive_user }}"
  register: mind_content
