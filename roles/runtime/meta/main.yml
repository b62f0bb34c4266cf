---
dependencies:
  - role: pi_hive.mind.hive
