"""Entry point for `python -m pi_hive`."""

import sys

from .cli.main import main

sys.exit(main())
