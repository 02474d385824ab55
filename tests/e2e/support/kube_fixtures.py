"""Fixtures for the Kubernetes tests, which name this module in `pytest_plugins`. All share one API server."""

import os

import pytest
from harness import KEYS
from kube_cluster import missing_tools, running_cluster
from kube_pods import Process


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    if missing_tools():
        give_up = pytest.fail if os.environ.get("KSLATE_TEST_KUBE") == "required" else pytest.skip
        give_up(f"The Kubernetes tests cannot run without {', '.join(missing_tools())}: run scripts/kube-tools.sh")
    with running_cluster(tmp_path_factory.mktemp("cluster")) as shared:
        yield shared


@pytest.fixture
def namespace(cluster):
    return cluster.new_namespace()


@pytest.fixture
def launch(tmp_path_factory, cleanup):
    """Starts a gateway with the usual keys, on a new embedded store unless it is given one."""

    def start(*flags, store=None):
        folder = tmp_path_factory.mktemp("gateway")
        store = store or folder / "store"
        keys = folder / "keys.yaml"
        keys.write_text(KEYS)
        gateway = Process(folder, ["serve", "--store", store, "--apikeys", keys, "--listen=127.0.0.1:0", *flags])
        gateway.store = store
        cleanup.callback(gateway.kill)
        return gateway.start()

    return start


@pytest.fixture
def control(launch, namespace):
    """Starts a gateway whose controller watches the test's namespace."""
    watching = ("--controller", "--kubeconfig", namespace.cluster.kubeconfig, "--namespace", namespace.name)
    return lambda *flags, **options: launch(*watching, *flags, **options)


@pytest.fixture
def policy_file(tmp_path):
    def save(text):
        path = tmp_path / "policy.yaml"
        path.write_text(text)
        return path

    return save


@pytest.fixture
def run_pod(tmp_path_factory, cleanup):
    def start(release, workload="kslate"):
        process = release.pod(tmp_path_factory.mktemp("pod"), workload)
        cleanup.callback(process.kill)
        return process.start()

    return start
