"""Installs the TypeScript SDK outside the checkout, and runs its example there."""

import shutil
import subprocess

import pytest
from harness import ROOT, environment, kslate, output, token_of

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("npm")]

SDK = "sdk/typescript"
KEYS = f"keys: [{{ name: agent/a, token: {token_of('agent/a')} }}]"


def run(folder, *command, **settings):
    env = environment(settings)
    return output(subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8", timeout=900))


@pytest.fixture
def source(tmp_path):
    """A copy, so that the tests see uncommitted changes and leave the checkout alone."""
    copy = tmp_path / "source"
    shutil.copytree(ROOT / SDK, copy / SDK, ignore=shutil.ignore_patterns("node_modules", "dist"))
    for name in ("package.json", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def package_of(source):
    run(source / SDK, "npm", "ci", "--ignore-scripts", "--prefer-offline")
    run(source / SDK, "npm", "pack")
    return next((source / SDK).glob("kslate-*.tgz"))


def git_url_of(source):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "--message", "SDK"]):
        run(source, "git", *command)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("origin_of", [package_of, git_url_of])
def test_the_installed_sdk_runs_its_example(origin_of, source, serve, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "package.json").write_text("{}")
    run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", origin_of(source))
    shutil.copy(source / SDK / "examples/steps.js", project / "steps.mjs")
    shutil.rmtree(source)

    modules = project / "node_modules"
    assert [path.parent.name for path in modules.glob("**/package.json")] == ["kslate"]
    assert list(modules.glob("kslate/**/client.d.ts"))
    output(kslate("init", cwd=project))
    gateway = serve(policy=(project / "policy.yaml").read_text(), keys=KEYS)
    assert run(project, "node", "steps.mjs", **gateway.client("agent/a").settings).splitlines() == [
        "deciding on: restart the server",
        "deciding on: rotate the certificate",
        "on record: followed the plan to rotate the certificate",
    ]
