"""A gateway that serves the template's policy, and a client of it."""

import pytest
from harness import ROOT, Gateway, token_of
from kslate import Client

POLICY = (ROOT / "src/cli/templates/langgraph.yaml").read_text()
KEYS = f"keys:\n  - {{ name: agent/a, token: {token_of('agent/a')} }}\n"


@pytest.fixture
def gateway(tmp_path):
    gateway = Gateway(tmp_path, tmp_path / "store", policy=POLICY, keys=KEYS)
    try:
        yield gateway.start()
    finally:
        gateway.kill()


@pytest.fixture
def client(gateway):
    with Client(gateway.url, apikey=token_of("agent/a")) as client:
        yield client


@pytest.fixture
def stored_bytes(gateway):
    """Gives the contents of the store's files."""
    return lambda: b"".join(path.read_bytes() for path in gateway.store.rglob("*") if path.is_file())
