"""Reading policy and keys files."""

import pytest
from harness import KEYS, POLICY, class_yaml, failure, kslate, output

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bare cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "empty documents": lambda text: f"---\n# nothing here\n---\n{text}---\n\n---\n",
    "no final newline": lambda text: text.rstrip(),
    "all at once": lambda text: f"\ufeff---\n---\n{text}---".replace("\n", "\r\n"),
}

SMALL = """\
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: small }
spec:
  idPattern: "[a-z]+"
  inferenceWindow: 1h30m
  fields:
    text: { type: string }
    data: { schema: { type: object } }
  roles:
    lead:
      identities: ["apikey:lead"]
      read: [text]
  ttl: { after: 30d }
"""


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_load_the_same_however_they_were_saved(gateway, serve, save):
    other = serve(policy=save(POLICY), keys=save(KEYS))
    for path in ("/v1/classes", "/v1/classes/jobs", "/v1/classes/notes", "/v1/whoami"):
        assert other.client().get(path).ok() == gateway.client().get(path).ok()


@pytest.mark.parametrize(
    ("good", "bad", "line", "cause"),
    [
        ("v1alpha1", "v2", 1, "apiVersion"),
        ("[a-z]+", "[a-z", 5, "idPattern"),
        ("idPattern", "idPatern", 5, "idPatern"),
        ("1h30m", "25h", 6, "inferenceWindow"),
        ("    text:", "\ttext:", 8, "tabs"),
        ("type: string", "type: strung", 8, "strung"),
        ("type: string", "fence: data", 8, "fence"),
        ("data:", "text:", 9, "text"),
        ("type: object", '$ref: "other.json"', 9, "$ref"),
        ("type: object", "type: objekt", 9, "objekt"),
        ("type: object", "minimum: [1]", 9, "minimum"),
        ("type: object", "multipleOf: 0", 9, "multipleOf"),
        ("apikey:lead", "apikey:le*", 12, "apikey:le*"),
        ("[text]", "[txet]", 13, "txet"),
        ("30d", "soon", 14, "soon"),
    ],
)
def test_a_mistake_is_reported_with_file_line_and_cause(tmp_path, good, bad, line, cause):
    path = tmp_path / "policy.yaml"
    path.write_text(SMALL.replace(good, bad))
    _, location, message = failure(kslate("validate", path)).partition(f"{path}:{line}: ")
    assert location
    assert cause in message


@pytest.mark.parametrize("text", ["", "spec: [unclosed", "just words", "[" * 100_000], ids=lambda text: text[:10])
def test_a_file_that_is_no_policy_is_refused(tmp_path, text):
    path = tmp_path / "policy.yaml"
    path.write_text(text)
    assert str(path) in failure(kslate("validate", path))


@pytest.mark.parametrize("text", ["\n,\n", '\n{"kind": "SharedContext"},\n{}', "---\n, kind: SharedContext"])
def test_a_comma_between_documents_is_located(tmp_path, text):
    path = tmp_path / "policy.yaml"
    path.write_text(text)
    assert f"{path}:2: invalid YAML: a stray comma" in failure(kslate("validate", path))


def test_what_kubectl_adds_is_ignored(tmp_path):
    path = tmp_path / "policy.yaml"
    path.write_text(
        SMALL.replace("name: small", "name: small, uid: u1, labels: { a: b }") + "status: { ready: true }\n"
    )
    assert output(kslate("validate", path))


def test_a_policy_may_be_a_folder(new_gateway, tmp_path):
    (tmp_path / "a.yaml").write_text(class_yaml("first"))
    (tmp_path / "b.yml").write_text(class_yaml("second"))
    (tmp_path / "README.md").write_text("Not a class.")
    gateway = new_gateway()
    gateway.policy = tmp_path
    assert sorted(gateway.start().client().get("/v1/classes").ok()["classes"]) == ["first", "second"]


def test_a_bad_policy_stops_the_start(new_gateway):
    gateway = new_gateway(policy=SMALL.replace("[text]", "[txet]"))
    assert f"kslate: {gateway.policy}:13: " in failure(kslate(*gateway.arguments))


@pytest.mark.parametrize(
    "entry", ["{ name: b }", "{ name: b, token: hush-1 }", "{ name: b, sha256: hush-2 }", "{ name: b, hush-3 }"]
)
def test_a_bad_key_is_located_without_showing_a_token(new_gateway, entry):
    gateway = new_gateway(keys=f"keys:\n  - {{ name: a, token: hush-1 }}\n  - {entry}\n")
    for command in (gateway.arguments, ["validate", gateway.policy, "--apikeys", gateway.keys]):
        message = failure(kslate(*command))
        assert f"{gateway.keys}:3: " in message
        assert "hush" not in message
