---
hive_pi_version: 1.10.0
