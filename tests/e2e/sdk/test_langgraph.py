"""Runs the cases in langgraph_cases under the Python that has LangGraph."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import ROOT

PYTHON = ROOT / "build/tools/libraries/bin/python"
CASES = Path(__file__).parent / "langgraph_cases"


@pytest.mark.parametrize("cases", ["store", "saver", "race", "restart", pytest.param("size", marks=pytest.mark.heavy)])
def test_langgraph(cases, tmp_path):
    assert PYTHON.exists(), "run `scripts/setup.sh libraries` first"
    command = [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--noconftest", f"--basetemp={tmp_path / 'run'}"]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, [CASES, ROOT / "sdk/python/src"])),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_ADDOPTS": "",
    }
    command += ["-p", "graph_fixtures", CASES / f"{cases}_cases.py"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
