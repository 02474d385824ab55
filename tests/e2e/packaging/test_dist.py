"""The tarball of `make dist`, unpacked in a root that holds nothing else but glibc."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import KSLATE, ROOT, eventually, output

pytestmark = [pytest.mark.heavy, pytest.mark.release_build, pytest.mark.xdist_group("dist")]

GLIBC = [
    "/lib64/ld-linux-x86-64.so.2",
    *(f"/lib/x86_64-linux-gnu/lib{name}" for name in ("c.so.6", "m.so.6", "resolv.so.2")),
]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180, **options)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    tarball = output(run(ROOT / "packaging/dist.sh", ROOT / "build/release", folder)).strip()
    root = folder / "root"
    for library in map(Path, GLIBC):
        (root / library.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library.relative_to("/"))
    (root / "opt").mkdir()
    output(run("tar", "--extract", "--strip-components=1", "--file", tarball, "--directory", root / "opt"))
    # The loader asks the kernel where the program is. This link stands in for /proc, which a test may not mount.
    (root / "proc/self").mkdir(parents=True)
    (root / "proc/self/exe").symlink_to("/opt/bin/kslate")
    return root


def inside(root, program, *arguments):
    return [shutil.which("unshare"), "--map-root-user", f"--root={root}", f"/opt/bin/{program}", *map(str, arguments)]


@pytest.mark.both_stores
def test_it_serves_and_takes_a_write(root, set_up, new_store, tmp_path, cleanup):
    folder, log = f"/{set_up}", tmp_path / "log"
    store = f"{folder}/store" if set_up == "embedded" else new_store()
    token = re.search("KSLATE_APIKEY=(.*)", output(run(*inside(root, "kslate", "init", folder), env={})))[1]
    flags = ["--policy", f"{folder}/policy.yaml", "--apikeys", f"{folder}/keys.yaml", "--store", store]
    flags += ["--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0"]
    with log.open("w") as stream:
        gateway = subprocess.Popen(inside(root, "kslate", "serve", *flags), env={}, stderr=stream)
    cleanup.callback(gateway.wait)
    cleanup.callback(gateway.kill)
    settings = {
        "KSLATE_SERVER": eventually(lambda: re.search(r'"url":"(.*?)"', log.read_text()))[1],
        "KSLATE_APIKEY": token,
    }

    output(run(*inside(root, "kslate", "put", "tasks/t1", "plan", "kept", "--expected-version", 0), env=settings))
    field = output(run(*inside(root, "kslate", "get", "tasks/t1", "plan", "--json"), env=settings))
    assert json.loads(field)["value"] == "kept"


def test_keystone_starts(root):
    assert "Usage: keystone goal" in output(run(*inside(root, "ksgoal", "--help"), env={}))


def test_each_library_comes_with_its_notice(root):
    notices = {path.name for path in (root / "opt/share/doc/kslate/third-party").iterdir()}
    assert notices >= {"libcurl4", "libpq5", "libssl3", "libgrpc-dev", "libsqlite3-dev"}


def test_a_start_loads_neither_grpc_nor_libcurl_nor_libpq():
    assert re.findall("grpc|absl|protobuf|curl|libpq", output(run("ldd", KSLATE))) == []
