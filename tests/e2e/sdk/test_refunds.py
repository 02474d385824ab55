"""examples/refunds, under the Python that has Pydantic 2."""

import json
import re
import subprocess

from harness import ROOT, TIMEOUT, output

PYTHON = ROOT / "build/tools/libraries/bin/python"
EXAMPLE = ROOT / "examples/refunds"


def run_example(folder, *arguments):
    assert PYTHON.exists(), "run `scripts/setup.sh libraries` first"
    command = [PYTHON, EXAMPLE / "run.py", *arguments]
    return output(subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=TIMEOUT))


def test_the_schema_file_is_the_models_schema(tmp_path):
    assert json.loads((EXAMPLE / "refund.schema.json").read_text()) == json.loads(run_example(tmp_path, "--schema"))


def test_the_refunds_example(tmp_path):
    story, _, history, verify = run_example(tmp_path).split("\n$ kslate ")
    assert "is refused refunds/0: MALFORMED" in story
    assert re.search(r"which frees refunds/1\n.*may not pay: STOPPED", story)
    assert 'tries refunds/1 again after "ConnectionError: the bank does not answer"' in story
    assert sorted(re.findall(r"pays refunds/(\d)", story)) == ["1", "2", "3"]
    assert "finished 3 refunds" in story
    assert "asked to be forgotten" in history and "ada@example.com" not in history
    assert "\nok: " in verify
    assert list(tmp_path.iterdir()) == []
