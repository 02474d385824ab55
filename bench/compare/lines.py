"""Counts lines of coordination code."""

import ast
from pathlib import Path


def lines_of_code(path: Path) -> int:
    """Leaves out blank lines and comments, and a Python module's imports and docstring."""
    lines = path.read_text().splitlines()
    if path.suffix == ".py":
        code = [node for node in ast.parse("\n".join(lines)).body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
        lines = [line for node in code for line in lines[node.lineno - 1 : node.end_lineno]]
    return sum(1 for line in lines if line.strip() and not line.lstrip().startswith("#"))
