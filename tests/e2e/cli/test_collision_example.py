"""examples/collision, which `make demo` runs, and what the README quotes of it."""

import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from harness import ROOT, TIMEOUT, blocks, eventually, output


def commands_naming(folder):
    commands = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            commands.append(file.read_bytes())
    return [command for command in commands if bytes(folder) in command]


def steady(text):
    return re.sub(r'seen "\w+"', "seen", text)


def test_the_demo_says_what_the_readme_quotes_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    # The user's own gateway is not the demo's business.
    monkeypatch.setenv("KSLATE_APIKEY", "for-another-gateway")
    command = [sys.executable, ROOT / "examples/collision/run.py"]
    printed = output(subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT))
    for passage in blocks((ROOT / "README.md").read_text(), "text")[0].split("…\n"):
        assert steady(passage) in steady(printed)
    assert re.search(r"gemini-\w+ +claim +HELD", printed)
    assert len(re.findall(r"^\w+ +2 +done ", printed, re.MULTILINE)) == 3
    assert list(tmp_path.iterdir()) == []
    eventually(lambda: not commands_naming(tmp_path))
