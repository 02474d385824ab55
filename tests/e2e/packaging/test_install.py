"""The Debian package and `cmake --install`, unpacked outside the checkout. Nothing is installed on the system."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import KSLATE, ROOT, eventually, kslate, output

pytestmark = [pytest.mark.heavy, pytest.mark.release_build, pytest.mark.xdist_group("package")]

BUILD = ROOT / "build/release"
LINKS = sorted(link.name for link in KSLATE.parent.glob("ks*") if link.is_symlink())
UNIT = "lib/systemd/system/kslate.service"
INSTALL_TIMEOUT = 180

BASH_COMPLETION = """\
source /usr/share/bash-completion/bash_completion
COMP_LINE=$1 COMP_POINT=${#1}
read -ra COMP_WORDS <<<"$1"
[[ $1 == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
__load_completion "${COMP_WORDS[0]}"
read -r _ _ function _ < <(complete -p "${COMP_WORDS[0]}")
"$function"
printf '%s\\n' "${COMPREPLY[@]}"
"""
# zsh completes only on a terminal. This types the line and a tab into one, and has each match reported.
ZSH_COMPLETION = """\
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'fpath=($XDG_DATA_DIRS/zsh/vendor-completions ${fpath:#*vendor*}); autoload compinit; compinit -u'
zpty -w shell 'compadd() { local -a found; (( ${@[(I)-[ODA]]} )) || builtin compadd -O found "$@"; \
print -l -- $found >>matches; builtin compadd "$@" }'
zpty -w shell 'finish() { _main_complete; print FINI""SHED }; zle -C finish complete-word finish; bindkey "^I" finish'
zpty -n -w shell "$1"$'\\t'
zpty -r shell screen '*FINISHED*'
zpty -d shell
cat matches
"""
SHELLS = {
    "bash": ["bash", "-c", BASH_COMPLETION, "bash"],
    "zsh": ["zsh", "-f", "-c", ZSH_COMPLETION, "zsh"],
    "fish": ["fish", "-c", "complete -C $argv[1] | cut -f 1"],
}


def run(folder, *command, **settings):
    """With none of the developer's settings, and nothing of the checkout on any path."""
    env = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": str(folder), "LANG": "C.UTF-8", **settings}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8", timeout=INSTALL_TIMEOUT)


def unit_settings(prefix):
    return dict(re.findall(r"^(\w+)=(.*)$", (prefix / UNIT).read_text(), re.MULTILINE))


def files_under(prefix):
    return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_symlink() or path.is_file()}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    output(run(folder, shutil.which("cpack"), "--config", BUILD / "CPackConfig.cmake"))
    [deb] = folder.glob("kslate_*.deb")
    return deb


@pytest.fixture(scope="module")
def unpacked(package):
    """The package's /usr."""
    output(run(package.parent, "dpkg-deb", "-x", package, "root"))
    return package.parent / "root/usr"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output(run(folder, shutil.which("cmake"), "--install", BUILD, "--prefix", "any prefix"))
    return folder / "any prefix"


@pytest.fixture(params=["unpacked", "installed"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_the_package_depends_on_what_it_links_and_runs(package, unpacked, tmp_path):
    def field(name):
        return output(run(tmp_path, "dpkg-deb", "--field", package, name)).strip()

    assert output(kslate("version")).split() == [field("Package"), field("Version")]
    depends = {item.split()[0] for item in field("Depends").split(",")}
    assert depends >= {"adduser", "ca-certificates", "git", "python3-httpx"}
    for name in ("kslate", "keystone"):
        needed = re.findall(r"NEEDED +(\S+)", output(run(tmp_path, "objdump", "-p", unpacked / "bin" / name)))
        owners = output(run(tmp_path, "dpkg-query", "--search", *(f"*-linux-gnu/{library}" for library in needed)))
        for owner in {line.partition(":")[0] for line in owners.splitlines()}:
            provided = output(run(tmp_path, "dpkg-query", "--show", "--showformat=${Provides}", owner))
            assert depends & {owner, *provided.replace(",", "").split()}, owner


def test_the_package_owns_no_configuration_and_no_store(package, tmp_path):
    for line in output(run(tmp_path, "dpkg-deb", "--contents", package)).splitlines():
        mode, owner, _, _, _, path = line.split()[:6]
        assert path.startswith("./usr/")
        assert owner == "root/root"
        assert mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"), line
        assert "__pycache__" not in path


def test_the_package_has_what_cmake_installs(unpacked, installed):
    assert {name for name in files_under(installed) if "__pycache__" not in name} <= files_under(unpacked)
    assert files_under(unpacked) >= {f"share/doc/kslate/docs/{page.name}" for page in (ROOT / "docs").glob("*.md")}
    assert [
        path for path in unpacked.rglob("*") if not path.resolve().is_relative_to(unpacked) or not path.exists()
    ] == []


def test_the_packages_programs_are_stripped_and_run(unpacked, tmp_path):
    for name in ("kslate", "keystone"):
        assert ", stripped" in output(run(tmp_path, "file", unpacked / "bin" / name))
    assert "ksgoal" in LINKS
    for link in LINKS:
        assert f"Usage: keystone {link.removeprefix('ks')} " in output(run(tmp_path, unpacked / "bin" / link, "--help"))


def test_the_demo_runs(prefix, tmp_path):
    demo = prefix / "share/kslate/examples/incident/run.py"
    printed = output(run(tmp_path, sys.executable, "-B", demo, "--keep", "kept"))
    assert "STALE_PREMISE" in printed
    assert "ok: incidents/inc-7" in printed
    assert str(prefix) in printed
    assert str(ROOT) + "/" not in printed


def test_keystones_example_runs(unpacked, tmp_path):
    assert "Delivered." in output(run(tmp_path, unpacked / "share/kslate/examples/keystone/deliver.sh", "delivery"))


def test_every_man_page_renders_without_a_warning(unpacked, tmp_path):
    pages = [page for page in (unpacked / "share/man/man1").iterdir() if not page.is_symlink()]
    assert len(pages) > 50
    result = run(tmp_path, "sh", "-c", 'zcat "$@" | groff -man -Tutf8 -ww -z', "sh", *pages)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("page", "commands"),
    [
        ("kslate", ["kslate"]),
        ("kslate-serve", ["kslate serve"]),
        ("kslate-put", ["kslate put"]),
        ("keystone", ["keystone"]),
        ("ksgoal", ["ksgoal", "ksgoal create"]),
    ],
)
def test_a_man_page_says_what_the_help_says(unpacked, tmp_path, page, commands):
    shown = output(run(tmp_path, "man", "-M", unpacked / "share/man", page, MANWIDTH="400"))
    for name, *words in map(str.split, commands):
        usage = output(run(tmp_path, unpacked / "bin" / name, *words, "--help"))
        names = re.findall(r"^  (?:-h,)?([\w-]+)", usage, re.MULTILINE)
        descriptions = re.findall(r"^ .{28} (?<=  )(\S.*)$", usage.replace("`", ""), re.MULTILINE)
        assert names
        assert descriptions
        assert [text for text in names + descriptions if text not in shown] == []


@pytest.mark.parametrize("shell", SHELLS)
def test_completions_complete(unpacked, tmp_path, shell):
    (tmp_path / "policy.yaml").touch()
    settings = {"XDG_DATA_DIRS": str(unpacked / "share"), "PATH": f"{unpacked / 'bin'}:{os.defpath}"}
    # Without this folder, fish starts a job in the background that reads every man page.
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    for line, expected in {
        "kslate re": {"release", "redact", "rehearse", "request", "requests", "restore", "resume"}
        | {"retry", "revert", "revoke"},
        "kslate --json ver": {"verify", "version"},
        "kslate serve --tls": {"--tls-cert", "--tls-key"},
        "kslate serve --log-level ": {"debug", "info", "warning", "error"},
        "kslate serve --policy po": {"policy.yaml"},
        "keystone goal cr": {"create"},
        "ksgoal cr": {"create"},
        "ksrun start run-1 --dir": {"--directive"},
    }.items():
        (tmp_path / "matches").unlink(missing_ok=True)
        offered = output(run(tmp_path, *SHELLS[shell], line, **settings)).split()
        # fish also offers what merely contains the word.
        assert {word for word in offered if word.startswith(line.rpartition(" ")[2])} == expected, line


def test_systemd_accepts_the_unit_and_finds_it_confined(installed, unpacked, tmp_path):
    verified = run(tmp_path, "systemd-analyze", "verify", installed / UNIT, MANPATH=str(installed / "share/man"))
    assert (verified.returncode, verified.stderr) == (0, "")
    # The threshold is an exposure of 2.0, on a scale on which a unit with no sandbox has 9.6.
    output(run(tmp_path, "systemd-analyze", "security", "--offline=true", "--threshold=20", installed / UNIT))
    assert unit_settings(unpacked) == unit_settings(installed) | {
        "ExecStart": unit_settings(installed)["ExecStart"].replace(str(installed), "/usr")
    }


def test_the_units_commands_serve_reload_and_stop(installed, tmp_path, cleanup):
    unit = unit_settings(installed)
    etc, log = tmp_path / "etc", tmp_path / "log"
    start = unit["ExecStart"].replace("/etc/kslate", str(etc)).replace("$KSLATE_FLAGS", "--listen 127.0.0.1:0")
    variable, _, store = unit["Environment"].replace(f"/var/lib/{unit['StateDirectory']}", str(tmp_path)).partition("=")
    assert store.startswith(str(tmp_path))
    refused = run(tmp_path, *shlex.split(start), **{variable: store})
    assert refused.returncode == 1
    assert str(etc) in refused.stderr

    token = re.search("KSLATE_APIKEY=(.*)", output(run(tmp_path, installed / "bin/kslate", "init", etc)))[1]
    with log.open("w") as stream:
        service = subprocess.Popen(shlex.split(start), env={variable: store}, cwd="/", stderr=stream)
    cleanup.callback(service.wait)
    cleanup.callback(service.kill)
    url = eventually(lambda: re.search(r'"url":"(.*?)"', log.read_text()))[1]
    settings = {"KSLATE_SERVER": url, "KSLATE_APIKEY": token}
    output(kslate("put", "tasks/t1", "plan", "kept", "--expected-version", 0, env=settings))
    output(run(tmp_path, *unit["ExecReload"].replace("$MAINPID", str(service.pid)).split()))
    eventually(lambda: log.read_text().count("policy_loaded") == 2)
    service.send_signal(signal.SIGTERM)
    assert service.wait(INSTALL_TIMEOUT) == 0
    assert json.loads(output(kslate("get", "tasks/t1", "plan", "--json", "--store", store)))["value"] == "kept"


def test_pip_installs_the_sdk_from_a_git_url(serve, tmp_path):
    # A repository of its own, so that the test sees uncommitted changes and also runs from a source archive.
    source = tmp_path / "source"
    shutil.copytree(ROOT / "sdk/python", source / "sdk/python")
    shutil.copy(ROOT / ".gitignore", source)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "--message", "SDK"]):
        output(run(source, "git", *command))
    output(run(tmp_path, sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv"))
    python, url = tmp_path / "venv/bin/python", f"git+{source.as_uri()}#subdirectory=sdk/python"
    output(run(tmp_path, python, "-m", "pip", "install", "--no-index", "--no-build-isolation", url))
    shutil.rmtree(source)

    program = "import kslate; print(kslate.__file__, kslate.Client().put('notes/a', 'text', 1)['version'])"
    module, version = output(run(tmp_path, python, "-c", program, **serve().client().settings)).split()
    assert Path(module).is_relative_to(tmp_path / "venv")
    assert version == "1"
