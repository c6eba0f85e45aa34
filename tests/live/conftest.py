"""A real `haar-rs live`, with folders of its own so that any file it wrote would be seen."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    command = [sys.executable, "-m", "haar_rs", "live", "--no-browser", "--min-size", "60"]
    environment = os.environ | {"HOME": str(home), "TMPDIR": str(home)}
    with subprocess.Popen(
        command, cwd=home, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())
            yield SimpleNamespace(url=address[0], port=int(address[1]), home=home, pid=process.pid)
        finally:
            process.terminate()
