"""Runs the commands of docs/tutorial.md in one shell, and compares what they print with the page."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import KSLATE, NEXT_COMMAND, ROOT, kslate, output, steps_of
from postgres_server import free_port

# Installing the SDK takes most of this.
TUTORIAL_TIMEOUT = 120


@pytest.mark.heavy
def test_the_tutorial_installs_the_wheel_and_prints_what_it_says(tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / "sdk/python", clone / "sdk/python", ignore=shutil.ignore_patterns("build", "*.egg-info"))
    (clone / "bin").symlink_to(KSLATE.parent)
    steps = list(steps_of((ROOT / "docs/tutorial.md").read_text().replace(":8080", f":{free_port()}")))
    script = "trap 'kill $! 2>/dev/null || true; wait' EXIT\n"
    script += "".join(f"{command}\necho '{NEXT_COMMAND}'\n" for command, _ in steps)
    # pip is kept offline, so it builds with the system's setuptools. It reads the second setting inverted.
    env = {"HOME": str(tmp_path), "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    command = ["timeout", str(TUTORIAL_TIMEOUT), "bash", "-ec", script]
    printed = output(subprocess.run(command, cwd=clone, env=env, capture_output=True, encoding="utf-8"))

    for (command, shown), actual in zip(steps, printed.split(NEXT_COMMAND + "\n")[:-1], strict=True):
        assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), actual), f"{command}\n{actual}"
    (wheel,) = tmp_path.glob("first-agent/venv/lib/*/site-packages/kslate-*.dist-info/WHEEL")
    assert (wheel.parents[1] / "kslate/py.typed").exists()
    assert wheel.parent.stem.removeprefix("kslate-") in output(kslate("version"))
