"""What the examples share: a gateway on a scratch store, a key for each agent, and a way to tell the story."""

import json
import logging
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from kslate import Client

KSLATE = Path(__file__).resolve().parents[1] / "bin" / "kslate"
DEFAULT_SERVER = "http://127.0.0.1:8080"
TIMEOUT_SECONDS = 30


def say(name: str, text: str) -> None:
    print(f"{name:<12} {text}", flush=True)


@dataclass(frozen=True)
class Fleet:
    server: str
    tokens: dict[str, str]
    cleanup: ExitStack
    serve: list[str]

    def client(self, name: str) -> Client:
        return self.cleanup.enter_context(Client(self.server, apikey=self.tokens[name]))

    def show(self, name: str, *arguments: str) -> None:
        """Runs a `kslate` command as this agent and prints its output."""
        print(f"\n$ kslate {shlex.join(arguments)}", flush=True)
        environment = {**os.environ, "KSLATE_SERVER": self.server, "KSLATE_APIKEY": self.tokens[name]}
        subprocess.run([KSLATE, *arguments], env=environment, check=True, timeout=TIMEOUT_SECONDS)

    def show_studio(self, name: str, record: str) -> None:
        """Prints how to serve a kept store, and a link that opens the record in Studio as this agent."""
        print(f"\nTo see this in Studio, run\n  {shlex.join(self.serve)}")
        print(f"and open\n  {DEFAULT_SERVER}/studio/#/record/{record}?token={self.tokens[name]}", flush=True)


@contextmanager
def scratch_fleet(policy: Path, *names: str, keep: Path | None = None) -> Iterator[Fleet]:
    """Starts a gateway with a new key for each name. The store and keys are deleted, unless `keep` names a folder."""
    if not KSLATE.exists():
        raise SystemExit(f"{KSLATE} is missing: run `make` first")
    if keep and keep.exists():
        raise SystemExit(f"{keep} exists: choose another folder")
    # The decide loop logs each refusal that makes it decide again.
    logging.basicConfig(stream=sys.stdout, format="%(name)-12s %(message)s")
    logging.getLogger("kslate").setLevel(logging.INFO)
    tokens = {name: secrets.token_hex(16) for name in names}
    with ExitStack() as cleanup:
        if keep:
            keep.mkdir(mode=0o700, parents=True)
        scratch = keep or cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kslate-example-"))
        keys, store, log = (Path(scratch, name).absolute() for name in ("keys.yaml", "store", "gateway.log"))
        keys.write_text(json.dumps({"keys": [{"name": name, "token": token} for name, token in tokens.items()]}))
        serve = [str(word) for word in (KSLATE, "serve", "--policy", policy, "--apikeys", keys, "--store", store)]
        with log.open("w") as stderr:
            gateway = subprocess.Popen([*serve, "--listen", "127.0.0.1:0"], stderr=stderr)
        cleanup.callback(gateway.wait)
        cleanup.callback(gateway.terminate)
        server = _wait_for_url(gateway, log)
        print(f"Gateway at {server}\n", flush=True)
        yield Fleet(server, tokens, cleanup, serve)


def _wait_for_url(gateway: subprocess.Popen[bytes], log: Path) -> str:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while gateway.poll() is None and time.monotonic() < deadline:
        for line in log.read_text().splitlines():
            if line.endswith("}") and (entry := json.loads(line))["event"] == "listening":
                return str(entry["url"])
        time.sleep(0.02)
    raise SystemExit(f"the gateway did not start:\n{log.read_text()}")
