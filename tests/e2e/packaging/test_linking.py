"""The programs are linked so that every exception can be caught."""

import re
import subprocess

import pytest
from harness import KSLATE


@pytest.mark.parametrize("name", ["kslate", "keystone"])
def test_no_unwind_entry_is_empty(name):
    """GCC emits such entries, and mold 1.10 keeps them. One can hide the next function's, whose throws then abort."""
    frames = subprocess.check_output(["readelf", "--debug-dump=frames", KSLATE.with_name(name)], text=True)
    ranges = re.findall(r"pc=(\w+)\.\.(\w+)", frames)
    assert ranges
    assert [start for start, end in ranges if start == end] == []
