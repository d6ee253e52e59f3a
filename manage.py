#!/usr/bin/env python
"""Django's own commands, on the same database as `tierce up`."""

import sys

from tierce.cli import main

if __name__ == "__main__":
    main(["manage", *sys.argv[1:]])
