import pytest
from claude_code import ClaudeCode
from codex import Codex
from gemini_cli import GeminiCli
from project import Project


@pytest.fixture(params=[GeminiCli, ClaudeCode, Codex], ids=lambda kind: kind.name)
def kind(request):
    """Runs the test once on each host."""
    return request.param


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as project:
        yield project
