"""Running a test's function in a new process, where a crash or a cap harms nothing else."""

import os
import subprocess
import sys

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and /proc")


def run_in_child(function, *arguments, **limits):
    """Call a module's `function` under limits such as `AS=bytes`, and return the ended process."""
    code = f"""
import resource, runpy
function = runpy.run_path({function.__code__.co_filename!r})[{function.__name__!r}]
for name, most in {limits | {"CORE": 0}!r}.items():
    resource.setrlimit(getattr(resource, "RLIMIT_" + name), (most, most))
function(*{arguments!r})
"""
    # Each thread of NumPy's and each arena of malloc's reserves addresses, which AS counts.
    settings = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
    environment = os.environ | settings | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-B", "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def succeeds_in_child(function, *arguments, **limits):
    child = run_in_child(function, *arguments, **limits)
    assert child.returncode == 0, child.stdout[-500:] + child.stderr[-3000:]
    return child.stdout
