"""Runs every benchmark, each in its own process. Use a quiet machine, and allow half an hour."""

import subprocess
import sys

for name in "faces speed card large objects opencv library video boosting experiments".split():
    subprocess.run([sys.executable, "-m", f"bench.{name}"], check=True)
