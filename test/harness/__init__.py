"""What the fixtures in conftest.py are made of."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Of the property tests.
SEEDS = range(*map(int, os.environ.get("ISOLATE_SEEDS", "0:100").split(":")))
