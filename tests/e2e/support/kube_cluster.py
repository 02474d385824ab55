"""A real kube-apiserver and etcd on loopback. There are no nodes and no controllers but kslate's."""

import http.client
import itertools
import json
import os
import secrets
import shutil
import ssl
import subprocess
import time
from contextlib import closing, contextmanager, suppress

import pytest
from harness import ROOT, TIMEOUT, environment, eventually, output
from postgres_server import free_port

CRD = ROOT / "deploy" / "crd.yaml"
TOOL_PATH = f"{ROOT / 'build/tools/kube/bin'}{os.pathsep}{os.environ['PATH']}"
START_TIMEOUT = 90


def tool(name):
    return shutil.which(name, path=TOOL_PATH)


def missing_tools():
    return [name for name in ("kube-apiserver", "kubectl", "helm", "etcd") if not tool(name)]


def isolated_environment(settings=None):
    """With nothing that could lead a program to the developer's own cluster."""
    inherited = {name: value for name, value in environment().items() if not name.startswith(("KUBE", "HELM", "ETCD"))}
    return {**inherited, **(settings or {})}


def self_signed(stem, name, *extensions):
    """Writes a certificate that is its own authority, and returns its path and its key's."""
    certificate, key = stem.with_suffix(".crt"), stem.with_suffix(".key")
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"]
    command += ["-subj", f"/CN={name}", "-out", certificate, "-keyout", key, *(f"-addext={e}" for e in extensions)]
    output(subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT))
    return certificate, key


def write_kubeconfig(path, cluster, user, **context):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", **context}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
    }
    path.write_text(json.dumps(config, default=str))
    path.chmod(0o600)
    return path


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.etcd_url = f"http://127.0.0.1:{free_port()}"
        self.admin_token = secrets.token_hex()
        self.ca, self.key = self_signed(folder / "server", "kube-apiserver", "subjectAltName=IP:127.0.0.1")
        self.admin_certificate, self.admin_key = self_signed(folder / "admin", "admin/O=system:masters")
        self.signer, self.signing_key = self_signed(folder / "signer", "service-accounts")
        self.tls = ssl.create_default_context(cafile=self.ca)
        self.endpoint = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": self.ca}
        self.kubeconfig = write_kubeconfig(folder / "kubeconfig", self.endpoint, {"token": self.admin_token})
        (folder / "tokens.csv").write_text(f"{self.admin_token},admin,admin,system:masters\n")
        self.etcd = self.server = None
        self.numbers = itertools.count(1)

    def spawn(self, name, flags):
        with (self.folder / f"{name}.log").open("a") as log:
            command = [tool(name), *(f"--{flag}={value}" for flag, value in flags.items())]
            return subprocess.Popen(command, stdout=log, stderr=log, env=isolated_environment())

    def start_etcd(self):
        peer = f"http://127.0.0.1:{free_port()}"
        flags = {
            "data-dir": self.folder / "etcd",
            "listen-client-urls": self.etcd_url,
            "advertise-client-urls": self.etcd_url,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
        }
        self.etcd = self.spawn("etcd", flags)

    def start_server(self):
        flags = {
            "etcd-servers": self.etcd_url,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self.port,
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.0.0.0/24",
            "tls-cert-file": self.ca,
            "tls-private-key-file": self.key,
            "client-ca-file": self.admin_certificate,
            "token-auth-file": self.folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": self.endpoint["server"],
            "service-account-key-file": self.signer,
            "service-account-signing-key-file": self.signing_key,
        }
        self.server = self.spawn("kube-apiserver", flags)
        deadline = time.monotonic() + START_TIMEOUT
        while not self.ready():
            assert self.etcd.poll() is None, (self.folder / "etcd.log").read_text()
            running = self.server.poll() is None and time.monotonic() < deadline
            assert running, (self.folder / "kube-apiserver.log").read_text()
            time.sleep(0.1)

    def ready(self):
        with suppress(OSError):
            return self.request("GET", "/readyz")[0] == 200

    @contextmanager
    def outage(self):
        self.server.kill()
        self.server.wait()
        try:
            yield
        finally:
            self.start_server()

    def kill(self):
        for process in filter(None, (self.server, self.etcd)):
            process.kill()
            process.wait()

    def request(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.admin_token}", "Content-Type": "application/json"}
        with closing(http.client.HTTPSConnection("127.0.0.1", self.port, timeout=TIMEOUT, context=self.tls)) as link:
            link.request(method, path, body and json.dumps(body), headers)
            response = link.getresponse()
            return response.status, response.read()

    def call(self, method, path, body=None):
        """A request by the administrator that must succeed."""
        status, text = self.request(method, path, body)
        assert status < 300, text
        return json.loads(text)

    def run(self, name, *arguments, stdin=""):
        """Runs kubectl or helm on this cluster, as its administrator."""
        return subprocess.run(
            [tool(name), f"--kubeconfig={self.kubeconfig}", *map(str, arguments)],
            env=isolated_environment({"HOME": str(self.folder)}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=START_TIMEOUT,
        )

    def new_namespace(self):
        """It admits only pods that meet the `restricted` Pod Security Standard."""
        name = f"test-{next(self.numbers)}"
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        return Namespace(self, name)


class Namespace:
    def __init__(self, cluster, name):
        self.cluster = cluster
        self.name = name
        self.core = f"/api/v1/namespaces/{name}"
        self.classes = f"/apis/kslate.dev/v1alpha1/namespaces/{name}/sharedcontexts"

    def kubectl(self, *arguments, stdin=""):
        return self.cluster.run("kubectl", "--namespace", self.name, *arguments, stdin=stdin)

    def helm(self, *arguments, stdin=""):
        return self.cluster.run("helm", "--namespace", self.name, *arguments, stdin=stdin)

    def apply(self, text, *flags):
        output(self.kubectl("apply", "-f", "-", *flags, stdin=text))

    def create(self, plural, name, **members):
        return self.cluster.call("POST", f"{self.core}/{plural}", {"metadata": {"name": name}, **members})

    def resource(self, name):
        return self.cluster.call("GET", f"{self.classes}/{name}")

    def delete(self, name):
        self.cluster.call("DELETE", f"{self.classes}/{name}")

    def verdict(self, name, reason="Loaded"):
        """Waits until the controller has judged the current spec so, and returns the condition with the revision."""
        seen = {}

        def judged():
            seen.update(self.resource(name))
            status = seen.get("status", {})
            current = status.get("observedGeneration") == seen["metadata"]["generation"]
            return current and status["conditions"][0]["reason"] == reason

        try:
            eventually(judged)
        except AssertionError:
            pytest.fail(f"{name} is not {reason}: {seen.get('status')}")
        [condition] = seen["status"]["conditions"]
        assert (condition["type"], condition["status"]) == ("Ready", str(reason == "Loaded"))
        assert condition["observedGeneration"] == seen["metadata"]["generation"]
        return {**condition, "revision": seen["status"].get("revision")}

    def new_pod(self, name, account):
        security = {
            "runAsNonRoot": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        }
        container = {"name": "agent", "image": "agent", "securityContext": security}
        return self.create("pods", name, spec={"serviceAccountName": account, "containers": [container]})

    def token(self, account, audience="kslate", **bound):
        """`pod=NAME` or `secret=NAME` binds it. With no audience it is for the API server."""
        flags = [f"--audience={audience}"] if audience else []
        for kind, name in bound.items():
            flags += [f"--bound-object-kind={kind.title()}", f"--bound-object-name={name}"]
        return output(self.kubectl("create", "token", account, *flags)).strip()


@contextmanager
def running_cluster(folder):
    cluster = Cluster(folder)
    try:
        cluster.start_etcd()
        cluster.start_server()
        output(cluster.run("kubectl", "apply", "-f", CRD))
        eventually(lambda: cluster.request("GET", "/apis/kslate.dev/v1alpha1/sharedcontexts")[0] == 200)
        yield cluster
    finally:
        cluster.kill()
