"""The Helm chart, installed on a real API server and run with its own arguments and rights; and the Dockerfile."""

import json
import re
import ssl
import subprocess
import tarfile

import pytest
import yaml
from harness import KEYS, KSLATE, ROOT, TIMEOUT, Client, blocks, class_yaml, eventually, failure, kslate, output, pick
from heads_support import SigningFolder
from kube_cluster import CRD, self_signed
from kube_pods import CHART, Release, render
from postgres_server import free_port

pytest_plugins = ["kube_fixtures"]
pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("cluster")]

REVIEW = {("authentication.k8s.io", "tokenreviews", "create")}
CONTROL = {
    ("kslate.dev", "sharedcontexts", "list"),
    ("kslate.dev", "sharedcontexts", "watch"),
    ("kslate.dev", "sharedcontexts/status", "patch"),
}
ON_POSTGRES = {"kind": "postgres", "postgres": {"secret": "database"}}
KEYS_ONLY = {"serviceAccounts": {"enabled": False}, "apiKeys": {"secret": "keys"}}


def for_identities(name, *identities):
    return class_yaml(name, roles=f'{{ all: {{ identities: {json.dumps(identities)}, read: ["*"], write: ["*"] }} }}')


def agent_token(namespace):
    namespace.create("serviceaccounts", "agent")
    namespace.new_pod("agent-0", "agent")
    return namespace.token("agent", pod="agent-0")


def rights(namespace, account, where=None):
    """What an account may do in a namespace, beyond what every account may."""

    def of(name):
        review = {
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectRulesReview",
            "spec": {"namespace": (where or namespace).name},
        }
        user = f"--as=system:serviceaccount:{namespace.name}:{name}"
        path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
        answer = output(namespace.kubectl("create", "--raw", path, user, "-f", "-", stdin=json.dumps(review)))
        return {
            (group, resource, verb)
            for rule in json.loads(answer)["status"]["resourceRules"]
            for group in rule["apiGroups"]
            for resource in rule["resources"]
            for verb in rule["verbs"]
        }

    return of(account) - of("nobody")


def assert_probes_pass(release, workload, process):
    def get(scheme, path):
        assert process.url.startswith(f"{scheme}://")
        return process.client(None).get(path)

    template = release.workload(workload)["spec"]["template"]
    [container] = template["spec"]["containers"]
    assert container["securityContext"]["readOnlyRootFilesystem"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    annotations = template["metadata"]["annotations"]
    for name in ("startupProbe", "livenessProbe", "readinessProbe"):
        probe = container[name]["httpGet"]
        assert f"--listen=:{ports[probe['port']]}" in container["args"]
        assert get(probe["scheme"].lower(), probe["path"]).status == 200
    assert annotations["prometheus.io/port"] == str(ports["http"])
    assert "kslate_" in get(annotations["prometheus.io/scheme"], "/metrics").text


def selected_by_service(release):
    selector = release.objects["Service", "kslate"]["spec"]["selector"].items()
    templates = {name: item["spec"].get("template") for (_, name), item in release.objects.items() if "spec" in item}
    templates["kslate"] = release.workload("kslate")["spec"]["template"]
    return [name for name, pod in templates.items() if pod and selector <= pod["metadata"]["labels"].items()]


def test_the_default_release_serves_under_its_own_rights(cluster, namespace, run_pod):
    release = Release(namespace)
    assert release.objects["StatefulSet", "kslate"]["spec"]["replicas"] == 1
    assert selected_by_service(release) == ["kslate"]
    assert rights(namespace, "kslate") == REVIEW | CONTROL
    assert rights(namespace, "kslate", cluster.new_namespace()) == REVIEW
    gateway = run_pod(release)
    assert_probes_pass(release, "kslate", gateway)

    namespace.apply(for_identities("notes", f"sa:{namespace.name}/*"))
    namespace.verdict("notes")
    record = Client(gateway, agent_token(namespace)).record("notes/1")
    record.put("text", 1).ok()
    assert record.history()[0]["identity_strength"] == "pod-bound"
    assert (gateway.log.parent / "data" / "store" / "kslate.db").exists()
    namespace.delete("notes")
    eventually(lambda: record.put("text", 2).outcome == "CLASS_GONE")
    assert gateway.events("controller_failed") == []
    gateway.stop()


def test_on_postgres_a_worker_loads_classes_for_the_gateways(cluster, namespace, run_pod, postgres):
    namespace.create("secrets", "database", stringData={"url": postgres.url(postgres.new_database())})
    watched = cluster.new_namespace()
    release = Release(namespace, store=ON_POSTGRES, controller={"namespace": watched.name})
    assert release.objects["Deployment", "kslate"]["spec"]["replicas"] == 2
    assert selected_by_service(release) == ["kslate"]
    assert rights(namespace, "kslate", watched) == REVIEW
    assert rights(namespace, "kslate-worker", watched) == CONTROL
    assert rights(namespace, "kslate-worker") == set()

    first, worker, second = (run_pod(release, name) for name in ("kslate", "kslate-worker", "kslate"))
    assert_probes_pass(release, "kslate", first)
    assert_probes_pass(release, "kslate-worker", worker)
    token = agent_token(namespace)
    for client in (Client(worker, token), worker.client(None)):
        for path in ("/v1/whoami", "/v1/classes", "/v1/records/notes/1"):
            client.get(path).refused("NOT_FOUND")

    watched.apply(for_identities("notes", f"sa:{namespace.name}/*"))
    watched.verdict("notes")
    records = [Client(gateway, token).record("notes/1") for gateway in (first, second)]
    for record in records:
        eventually(lambda record=record: record.put("text", 1).outcome == "OK")
    assert records[0].field("text").ok()["version"] == 2

    worker.stop()
    watched.delete("notes")
    records[0].put("text", 2).ok()
    worker.start()
    for record in records:
        eventually(lambda record=record: record.put("text", 3).outcome == "CLASS_GONE")


def test_the_worker_may_be_the_first_to_reach_the_database(namespace, run_pod, postgres):
    namespace.create("secrets", "database", stringData={"url": postgres.url(postgres.new_database())})
    namespace.create("secrets", "keys", stringData={"keys.yaml": KEYS})
    release = Release(namespace, store=ON_POSTGRES, identity=KEYS_ONLY)
    run_pod(release, "kslate-worker")
    namespace.apply(class_yaml("notes"))
    namespace.verdict("notes")
    assert rights(namespace, "kslate") == set()
    assert run_pod(release).classes() == ["notes"]


def test_with_files_and_keys_the_pod_has_no_rights_and_no_token(namespace, run_pod):
    namespace.create("secrets", "keys", stringData={"keys.yaml": KEYS})
    namespace.create("configmaps", "policy", data={"notes.yaml": class_yaml("notes")})
    release = Release(namespace, identity=KEYS_ONLY, controller={"enabled": False}, policy={"configMap": "policy"})
    assert {kind for kind, _ in release.objects} == {"ServiceAccount", "Service", "StatefulSet"}
    assert not release.workload("kslate")["spec"]["template"]["spec"]["automountServiceAccountToken"]
    run_pod(release).client().record("notes/1").put("text", 1).ok()


def test_the_gateways_alone_get_the_signing_key(namespace, run_pod, postgres, tmp_path):
    keys = SigningFolder(tmp_path / "signing")
    namespace.create("secrets", "database", stringData={"url": postgres.url(postgres.new_database())})
    namespace.create("secrets", "keys", stringData={"keys.yaml": KEYS})
    namespace.create("secrets", "signing", stringData={"private.key": keys.private.read_text()})
    release = Release(namespace, store=ON_POSTGRES, identity=KEYS_ONLY, signingKey={"secret": "signing"})
    assert "signing" not in json.dumps(release.workload("kslate-worker"))
    run_pod(release, "kslate-worker")
    namespace.apply(class_yaml("notes"))
    namespace.verdict("notes")
    output(run_pod(release).client().cli("witness", tmp_path / "heads", "--once", "--public-key", keys.public))


def test_without_the_right_to_review_tokens_nobody_passes(namespace, run_pod):
    release = Release(namespace, rbac={"create": False})
    gateway, token = run_pod(release), agent_token(namespace)
    gateway.whoami(token).refused("UNAVAILABLE")
    release.upgrade(rbac={"create": True})
    eventually(lambda: gateway.whoami(token).outcome == "OK")


def test_tls_and_every_provider_come_from_values(namespace, run_pod, tmp_path):
    certificate, key = self_signed(tmp_path / "server", "kslate", "subjectAltName=IP:127.0.0.1")
    client = self_signed(tmp_path / "client", "robot")
    namespace.create("secrets", "tls", stringData={"tls.crt": certificate.read_text(), "tls.key": key.read_text()})
    namespace.create("secrets", "keys", stringData={"agents": KEYS})
    namespace.create("configmaps", "clients", data={"ca.crt": client[0].read_text()})
    namespace.create("configmaps", "issuers", data={"ca.crt": certificate.read_text()})
    issuer = f"https://127.0.0.1:{free_port()}"
    identity = {
        "serviceAccounts": {"audience": "records"},
        "oidc": {"issuers": {"corp": issuer}, "audiences": ["a", "b"], "claim": "email", "caConfigMap": "issuers"},
        "apiKeys": {"secret": "keys", "key": "agents"},
        "mtls": {"caConfigMap": "clients"},
    }
    values = {"tls": {"secret": "tls"}, "grpc": {"enabled": True}, "publicUrl": "https://kslate.example"}
    release = Release(namespace, identity=identity, **values)
    gateway = run_pod(release)
    gateway.tls = ssl.create_default_context(cafile=certificate)
    assert_probes_pass(release, "kslate", gateway)
    assert gateway.events("listening")[0]["grpc"]

    metadata = gateway.client(None).get("/.well-known/oauth-protected-resource").ok()
    assert pick(metadata, "resource", "authorization_servers") == ("https://kslate.example", [issuer])
    namespace.create("serviceaccounts", "agent")
    gateway.tls.load_cert_chain(*client)
    tokens = [namespace.token("agent", "records"), gateway.client().token, None]
    names = [gateway.whoami(token).ok()["identity"] for token in tokens]
    assert names == [f"sa:{namespace.name}/agent", "apikey:lead", "mtls:robot"]


def test_the_pods_take_what_values_add(namespace):
    own = {
        "extraArgs": ["--worker-interval=5s"],
        "extraEnv": [{"name": "PGSSLROOTCERT", "value": "/database/ca.crt"}],
        "extraVolumes": [{"name": "database", "secret": {"secretName": "database"}}],
        "extraVolumeMounts": [{"name": "database", "mountPath": "/database"}],
        "podAnnotations": {"note": "a"},
        "podLabels": {"team": "a"},
        "nodeSelector": {"disk": "ssd"},
        "tolerations": [{"operator": "Exists"}],
    }
    image = {"repository": "team/kslate", "tag": "1", "pullSecrets": ["pull"]}
    release = Release(namespace, store=ON_POSTGRES, gateway=own, worker=own, image=image, listenHost="[::]")
    for name in ("kslate", "kslate-worker"):
        metadata, pod = pick(release.workload(name)["spec"]["template"], "metadata", "spec")
        [container] = pod["containers"]
        assert (metadata["annotations"]["note"], metadata["labels"]["team"]) == ("a", "a")
        assert pick(pod, "nodeSelector", "tolerations") == pick(own, "nodeSelector", "tolerations")
        assert (container["image"], pod["imagePullSecrets"]) == ("team/kslate:1", [{"name": "pull"}])
        added = [container["args"], container["env"], pod["volumes"], container["volumeMounts"]]
        assert [items[-1:] for items in added] == list(own.values())[:4]
        assert "--listen=[::]:8080" in container["args"]


def test_each_kind_of_pod_gets_a_monitor_with_its_scheme(namespace):
    values = {"store": ON_POSTGRES, "tls": {"secret": "tls"}, "metrics": {"podMonitor": {"enabled": True}}}
    monitors = [item for item in yaml.safe_load_all(output(render(namespace, values))) if item["kind"] == "PodMonitor"]
    schemes = {item["metadata"]["name"]: item["spec"]["podMetricsEndpoints"][0].get("scheme") for item in monitors}
    assert schemes == {"kslate-gateway": "https", "kslate-worker": None}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"gateway": {"replicas": 2}}, "one writer"),
        ({"store": {"kind": "postgres"}}, "store.postgres.secret must"),
        ({"store": {"postgres": {"secret": "database"}}}, "store.kind is embedded"),
        ({"identity": {"serviceAccounts": {"enabled": False}}}, "no identity provider"),
        ({"identity": {"mtls": {"caConfigMap": "clients"}}}, "needs tls.secret"),
        ({"controller": {"enabled": False}}, "no classes"),
        ({"tls": {"secrte": "tls"}}, "secrte"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_values_that_cannot_work_are_refused(namespace, values, cause):
    assert cause in failure(render(namespace, values))


def test_the_manuals_examples_are_accepted(cluster, namespace):
    manual = (ROOT / "docs/reference/kubernetes.md").read_text()
    examples = {text: next(yaml.safe_load_all(text)) for text in blocks(manual, "yaml")}
    [values] = [first for first in examples.values() if "kind" not in first]
    [agents] = [text for text, first in examples.items() if first.get("kind") == "ServiceAccount"]
    assert "--identity=k8s-sa,oidc,apikey" in output(render(namespace, values))
    output(cluster.run("kubectl", "create", "namespace", "reviewers"))
    output(cluster.run("kubectl", "apply", "-f", "-", stdin=agents))


def test_the_packaged_chart_carries_the_definition_and_the_version(namespace, tmp_path):
    output(namespace.helm("lint", "--strict", CHART))
    output(namespace.helm("package", CHART, "--destination", tmp_path))
    version = json.loads(output(kslate("--json", "version")))["version"]
    with tarfile.open(tmp_path / f"kslate-{version}.tgz") as package:
        assert package.extractfile("kslate/crds/crd.yaml").read() == CRD.read_bytes()
        assert yaml.safe_load(package.extractfile("kslate/Chart.yaml"))["appVersion"] == version


@pytest.mark.release_build
def test_the_image_installs_the_package_of_each_library_that_the_binary_needs():
    def run(*command):
        return output(subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT))

    needed = set(re.findall(r"NEEDED\s+(\S+)", run("objdump", "-p", KSLATE)))
    needed |= {"libcurl.so.4", "libpq.so.5"}  # It loads these on first use.
    installed = re.search(r"apt-get install(.*?)&&", (ROOT / "Dockerfile").read_text(), re.DOTALL)[1]
    provided = {
        package: needed & {path.rpartition("/")[2] for path in run("dpkg-query", "--listfiles", package).splitlines()}
        for package in re.findall(r"\blib\S+", installed)
    }
    assert set().union(*provided.values()) == needed
    assert [package for package, libraries in provided.items() if not libraries] == []
