"""The resource's definition, against the policy loader."""

import json
import re

import pytest
import yaml
from harness import POLICY, ROOT, blocks, class_yaml, eventually, failure, kslate, output, sql
from kube_cluster import CRD

pytest_plugins = ["kube_fixtures"]
pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("cluster")]

SCHEMA = yaml.safe_load(CRD.read_text())["spec"]["versions"][0]["schema"]["openAPIV3Schema"]

# YAML 1.1, which kubectl reads, makes booleans and a shorter number of these.
QUOTED_POLICY = POLICY.replace("[yes, no, 1.10]", '["yes", "no", "1.10"]').replace("    y: {}", '    "y": {}')

SHORT_FORMS = """\
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: short.forms-1, labels: { team: a } }
spec:
  description: 42
  inferenceWindow: 90
  minIdentityStrength:
  fields:
    Upper_case.name: &soft { mode: soft, index: yes, infer: "false" }
    merged: { <<: *soft, mode: versioned, description: }
    7: { type: string, enum: [1, two, 2026-01-01] }
    any: { enum: [1, 2.5, true, null, text, [1], { a: { b: [] } }] }
    shaped: { schema: { $ref: "#/$defs/a", $defs: { a: { type: [integer, "null"], x-own: 1 } } } }
    level: { type: integer, enum: [1, 2, 3], initial: [1], transitions: { 1: [2], 2: [1, 3], 3: [] }, basis: required }
    permit: { mode: authority, depends_on: [7] }
    quick: { type: task, lease: 1.5, max_attempts: "3", reopen_on: [7] }
    slow: { mode: task, lease: 1h30m, max_attempts: 2, reopen_on: [] }
    after: {}
    ordered: { mode: task, needs: after, priority: level, not_before: 7, requires: [any], max_lease: 60 }
    patient: { mode: task, backoff: { first: 2, most: 1m } }
  roles:
    lead: { identities: [apikey:lead, sa:agents/*], read: ["*"], write: [7], claim: , redact: on }
    nobody: {}
    operator: { control: [slow], delete: yes, stop: "true" }
    8: { request: [7], spend: [permit] }
  owner: lead
  ttl: { after: 1d12h, from: last_write, onExpire: archive }
  checkpoint: { required: [lead], sections: [goal, 2], gate: { field: any, value: { a: { b: [] } } } }
status: { revision: 9 }
"""


def policies_in_the_repository():
    patterns = ["*.md", "docs/**/*.md", "sdk/*/*.md", "examples/**/*.md", "examples/**/*.yaml", "bench/*.yaml"]
    for path in sorted(path for pattern in [*patterns, "tests/*/*.yaml"] for path in ROOT.glob(pattern)):
        name, text = path.relative_to(ROOT), path.read_text()
        for number, part in enumerate(blocks(text, "yaml") if path.suffix == ".md" else [text]):
            # A resource cannot name a schema file.
            if re.search("^kind: SharedContext$", part, re.MULTILINE) and not re.search(r"schema: \S+\.json", part):
                yield pytest.param(QUOTED_POLICY if part == POLICY else part, id=f"{name}#{number}")


def stored_classes(gateway):
    return {
        name: json.loads(spec) for name, spec in sql(gateway.store, "SELECT name, spec FROM classes ORDER BY version")
    }


@pytest.fixture
def assert_same_as_file(namespace, launch, control, policy_file):
    def check(text, *flags):
        path = policy_file(text)
        from_file = stored_classes(launch("--policy", path))
        output(namespace.kubectl("apply", "-f", path, *flags))
        gateway = control()
        for name in from_file:
            namespace.verdict(name)
        assert from_file
        assert stored_classes(gateway) == from_file
        return gateway

    return check


@pytest.mark.parametrize("text", [*policies_in_the_repository(), pytest.param(SHORT_FORMS, id="short forms")])
def test_a_policy_gives_the_same_class_as_a_resource(assert_same_as_file, text):
    assert_same_as_file(text)


@pytest.mark.parametrize("template", ["starter", "tasks"])
def test_a_template_gives_the_same_class_as_a_resource(assert_same_as_file, tmp_path, template):
    output(kslate("init", tmp_path / "new", "--template", template))
    assert_same_as_file((tmp_path / "new" / "policy.yaml").read_text())


def test_resources_saved_by_kubectl_are_a_policy(assert_same_as_file, namespace, launch, policy_file):
    gateway = assert_same_as_file(QUOTED_POLICY)
    saved = output(namespace.kubectl("get", "sharedcontexts", "-o", "yaml"))
    assert stored_classes(launch("--policy", policy_file(saved))) == stored_classes(gateway)


@pytest.mark.parametrize("flag", ["--server-side=false", "--server-side"])
def test_empty_fields_and_nulls_are_kept(assert_same_as_file, flag):
    fields = "{ notes: , nothing: { schema: { const: null } }, some: { enum: [{ a: null }] } }"
    assert_same_as_file(class_yaml("nulls", fields, roles="{ nobody: }"), flag)


def test_an_edit_may_add_or_remove_only_an_empty_field(namespace, control):
    """kubectl sends no null, so such an edit changes its annotation and leaves the spec as it was."""
    gateway = control()
    for fields in ("{ a: {} }", "{ a: {}, notes: }", "{ a: {} }"):
        namespace.apply(class_yaml("edited", fields))
        expected = set(yaml.safe_load(fields))
        eventually(lambda names=expected: set(stored_classes(gateway).get("edited", {}).get("fields", [])) == names)


def mappings(schema=SCHEMA["properties"]["spec"], path=("spec",)):
    """The path and schema of each mapping with fixed keys."""
    if "properties" in schema:
        yield path, schema
    for key, child in [*schema.get("properties", {}).items(), ("some", schema.get("additionalProperties"))]:
        if child:
            yield from mappings(child, (*path, key))


def document_with(path, value):
    """A valid class, but for one value."""
    fields = "{ some: { mode: task } }" if "backoff" in path else "{ some: {} }"
    document = yaml.safe_load(class_yaml("probe", fields, ttl="{ after: 1d }"))
    place = document
    for key in path[:-1]:
        place = place.setdefault(key, {})
    place[path[-1]] = value
    return document


def loader_error(policy_file, path, value):
    return failure(kslate("validate", policy_file(json.dumps(document_with(path, value)))))


def choices_in(message):
    return set(message.strip().partition(" one of: ")[2].split(", "))


MAPPINGS = dict(mappings())


@pytest.mark.parametrize("path", [(), *MAPPINGS], ids=lambda path: ".".join(path) or "document")
def test_the_definition_declares_the_keys_that_the_loader_accepts(policy_file, path):
    declared = MAPPINGS.get(path, SCHEMA)["properties"]
    assert choices_in(loader_error(policy_file, (*path, "mistyped"), 1)) == set(declared)


def test_the_definition_has_each_mapping_and_each_choice_that_the_loader_has(policy_file):
    for path, schema in MAPPINGS.items():
        for key, child in schema["properties"].items():
            if "enum" in child:
                shorthands = {"append", "task"} if key == "type" else set()
                assert choices_in(loader_error(policy_file, (*path, key), "?")) | shorthands == set(child["enum"])
            elif "properties" not in child:
                probe = policy_file(json.dumps(document_with((*path, key), {"mistyped": {}})))
                assert "unknown key" not in kslate("validate", probe).stderr, key


def test_a_mistyped_key_is_kept_and_reported_whatever_the_client_validates(namespace, control):
    control()
    for number, path in enumerate(MAPPINGS):
        document = {**document_with((*path, "mistyped"), 1), "metadata": {"name": f"probe-{number}"}}
        namespace.cluster.call("POST", f"{namespace.classes}?fieldValidation=Ignore", document)
        message = namespace.verdict(f"probe-{number}", "Invalid")["message"]
        assert message.startswith(f"{'.'.join(path)}.mistyped: unknown key")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (class_yaml("a", "{ plan: { mode: x } }"), "spec.fields.plan.mode"),
        (class_yaml("a", "{ work: { mode: task, lease: soon } }"), "spec.fields.work.lease"),
        (class_yaml("a") + "ttl: { after: 1d }\n", 'unknown field "ttl"'),
        (class_yaml("a", "{ y: {} }"), "in quotes"),
        (class_yaml("a", roles="{ off: {} }"), "in quotes"),
        (class_yaml("Upper"), "lowercase"),
        (class_yaml("under_score"), "lowercase"),
        (class_yaml("a" * 129), "128"),
    ],
    ids=["mode", "duration", "misplaced key", "boolean field", "boolean role", "upper case", "underscore", "long name"],
)
def test_kubectl_is_refused(namespace, text, cause):
    assert cause in failure(namespace.kubectl("apply", "-f", "-", stdin=text))


@pytest.mark.parametrize("item", ["yes", "1.10"])
def test_what_kubectl_rewrites_in_a_string_enum_is_reported(namespace, control, item):
    control()
    namespace.apply(class_yaml("poll", f"{{ answer: {{ type: string, enum: [{item}] }} }}"))
    message = namespace.verdict("poll", "Invalid")["message"]
    assert message.startswith("spec.fields.answer.enum")
    assert "quot" in message
