"""Compares the generated regions of docs/reference/ with what the built programs say about themselves."""

import subprocess
import sys

from harness import ROOT, TIMEOUT


def test_the_generated_regions_are_up_to_date():
    command = [sys.executable, ROOT / "scripts/reference.py", "--check"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=TIMEOUT)
    assert result.returncode == 0, f"Run `make docs` to regenerate the reference.\n{result.stdout}{result.stderr}"
