"""Runs kslate against an API server: by hand, or as a kubelet would run a pod of the chart."""

import base64
import json
import subprocess
from urllib.parse import urlsplit

import yaml
from harness import KSLATE, ROOT, Client, Gateway, eventually, output
from kube_cluster import isolated_environment

CHART = ROOT / "deploy" / "helm" / "kslate"


class Process(Gateway):
    """A gateway or a worker, with exactly these arguments."""

    def __init__(self, folder, command, settings=None):
        super().__init__(folder, store=None, policy=None, keys=None)
        self.command = command
        self.settings = settings

    def start(self):
        with self.log.open("w") as log:
            command = [KSLATE, *self.command]
            self.process = subprocess.Popen(command, stderr=log, env=isolated_environment(self.settings))
        eventually(lambda: self.events("listening") or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.url = self.events("listening")[0]["url"]
        self.address = (urlsplit(self.url).hostname, urlsplit(self.url).port)
        return self

    def whoami(self, token):
        return Client(self, token, tls=self.tls).get("/v1/whoami")


def render(namespace, values):
    return namespace.helm("template", "kslate", CHART, "--values=-", stdin=json.dumps(values))


class Release:
    """The chart, installed under the name `kslate`."""

    def __init__(self, namespace, **values):
        self.namespace = namespace
        self.upgrade(**values)

    def upgrade(self, **values):
        command = ["upgrade", "--install", "kslate", CHART, "--values=-"]
        result = self.namespace.helm(*command, stdin=json.dumps(values))
        assert "would violate PodSecurity" not in result.stderr
        output(result)
        manifest = output(self.namespace.helm("get", "manifest", "kslate"))
        self.objects = {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(manifest) if item}

    def workload(self, name):
        return self.objects.get(("StatefulSet", name)) or self.objects["Deployment", name]

    def pod(self, folder, name="kslate"):
        """Has a pod of this workload admitted, and gives it its volumes, its environment and its token.

        The arguments are the chart's, but that mounts are moved into `folder` and ports are free ones on loopback.
        """
        namespace, cluster = self.namespace, self.namespace.cluster
        spec = self.workload(name)["spec"]
        claims = [claim["metadata"]["name"] for claim in spec.get("volumeClaimTemplates", [])]
        spec = spec["template"]["spec"]
        volumes = spec["volumes"] + [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
        pod_name = f"{name}-{next(cluster.numbers)}"
        namespace.create("pods", pod_name, spec={**spec, "volumes": volumes})

        [container] = spec["containers"]
        command = list(container["args"])
        for mount in container["volumeMounts"]:
            [volume] = [volume for volume in volumes if volume["name"] == mount["name"]]
            place = folder / mount["name"]
            place.mkdir()
            for file, content in self.files_of(volume).items():
                (place / file).write_text(content)
            command = [word.replace(f"={mount['mountPath']}", f"={place}") for word in command]
        for port in container["ports"]:
            command = [word.replace(f"listen=:{port['containerPort']}", "listen=127.0.0.1:0") for word in command]
        assert all(word.endswith("=127.0.0.1:0") for word in command if "listen=" in word)

        settings = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(cluster.port)}
        for variable in container.get("env", []):
            source = variable["valueFrom"]["secretKeyRef"]
            settings[variable["name"]] = self.secret(source["name"])[source["key"]]
        if spec["automountServiceAccountToken"]:
            account = folder / "serviceaccount"
            account.mkdir()
            (account / "token").write_text(namespace.token(spec["serviceAccountName"], audience=None, pod=pod_name))
            (account / "ca.crt").write_text(cluster.ca.read_text())
            (account / "namespace").write_text(namespace.name)
            command.append(f"--service-account-dir={account}")
        return Process(folder, command, settings)

    def secret(self, name):
        data = self.namespace.cluster.call("GET", f"{self.namespace.core}/secrets/{name}")["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def files_of(self, volume):
        if "secret" in volume:
            return self.secret(volume["secret"]["secretName"])
        if "configMap" in volume:
            path = f"{self.namespace.core}/configmaps/{volume['configMap']['name']}"
            return self.namespace.cluster.call("GET", path)["data"]
        return {}
