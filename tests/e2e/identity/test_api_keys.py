"""Credentials, roles and scope."""

import hashlib

import pytest
from harness import Client, class_yaml, column, on, pick


def test_whoami(gateway):
    answer = gateway.client("worker/3").get("/v1/whoami").ok()
    assert pick(answer, "identity", "identity_strength") == ("apikey:worker/3", "shared-secret")


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", "Basic bGVhZDp4"])
def test_a_bad_credential_is_refused_and_leaves_no_row(gateway, job, header):
    nobody = Client(gateway, None, header and {"Authorization": header}).record(job.name)
    nobody.put("memo", 1).refused("UNAUTHENTICATED")
    assert job.put("memo", 1).ok()["seq"] == 1
    nobody.get().refused("UNAUTHENTICATED")


def test_a_key_may_be_given_by_its_hash(serve):
    digest = hashlib.sha256(b"hidden").hexdigest()
    gateway = serve(keys=f'keys: [{{ name: ops, sha256: "{digest}" }}]')
    assert Client(gateway, "hidden").get("/v1/whoami").ok()["identity"] == "apikey:ops"
    Client(gateway, digest).get("/v1/whoami").refused("UNAUTHENTICATED")


@pytest.mark.parametrize(
    ("name", "classes"),
    [("lead", ["jobs", "notes"]), ("worker/0", ["jobs"]), ("worker", []), ("worker/0/child", []), ("stranger", [])],
)
def test_classes_are_listed_to_those_with_a_role(gateway, name, classes):
    assert sorted(gateway.client(name).get("/v1/classes").ok()["classes"]) == classes


def test_without_a_role_every_call_is_denied(job):
    job.put("memo", 1).ok()
    stranger = job.by("stranger")
    for suffix in ["", "/fields/memo", "/history", "/fields/memo/blame", "/checkpoint", "/export", "/verify"]:
        stranger.get(suffix).refused("SCOPE_DENIED")
    stranger.get("/proof", seq=1).refused("SCOPE_DENIED")
    stranger.archive().refused("SCOPE_DENIED")
    stranger.client.get("/v1/classes/jobs").refused("SCOPE_DENIED")
    stranger.put("memo", 2).refused("SCOPE_DENIED")


@pytest.mark.both_stores
def test_unreadable_fields_are_left_out(job):
    job.plan("secret", 0).ok()
    job.put("status", "open", expected_version=0).ok()
    guest = job.by("guest")
    assert list(guest.get().ok()["fields"]) == ["status"]
    assert column(guest.history(), "field") == ["status"]


def test_naming_an_unreadable_field_is_denied_even_to_its_writer(job):
    guest = job.by("guest")
    guest.plan("mine", 0).ok()
    guest.field("plan").refused("SCOPE_DENIED")
    guest.get(fields="status,plan").refused("SCOPE_DENIED")
    guest.get("/history", field="plan").refused("SCOPE_DENIED")
    guest.blame("plan").refused("SCOPE_DENIED")
    guest.put("memo", 1, based_on=[on("plan", 1)]).refused("SCOPE_DENIED")


@pytest.mark.both_stores
def test_export_and_verify_need_every_field(job):
    job.put("status", "open", expected_version=0).ok()
    job.by("guest").get("/export").refused("SCOPE_DENIED")
    job.by("guest").verify().refused("SCOPE_DENIED")


@pytest.mark.both_stores
def test_blame_leaves_out_refusals_of_unreadable_fields(job):
    job.put("status", "open", expected_version=0).ok()
    job.put("memo", "secret", based_on=[on("status", 0)]).refused("STALE_PREMISE")
    assert column(job.by("guest").blame("status").ok()["rows"], "field") == ["status"]


def test_writing_and_claiming_are_separate_rights(job):
    job.by("worker/0").plan("p", 0).refused("SCOPE_DENIED")
    job.claim().refused("SCOPE_DENIED")


def test_an_identity_has_the_union_of_its_roles(job):
    union = job.by("union")
    union.put("memo", 1).ok()
    union.append("steps", 1).ok()
    assert sorted(union.get().ok()["fields"]) == ["status", "steps"]


def test_a_field_can_demand_a_stronger_identity(job):
    refusal = job.put("reboot", True).refused("WEAK_IDENTITY")
    assert pick(refusal, "required", "presented") == ("sa-bound", "shared-secret")


def test_a_fields_strength_replaces_the_classes(serve):
    fields = "{ strict: { mode: soft }, lax: { mode: soft, minIdentityStrength: shared-secret } }"
    record = serve(policy=class_yaml("vault", fields, minIdentityStrength="pod-bound")).client().record("vault/1")
    assert record.put("strict", 1).refused("WEAK_IDENTITY")["required"] == "pod-bound"
    record.put("lax", 1).ok()
    assert record.value("lax") == 1


def test_the_author_cannot_be_claimed_in_the_body(job):
    assert "author" in job.put("memo", 1, author="apikey:guest").refused("MALFORMED")["message"]
