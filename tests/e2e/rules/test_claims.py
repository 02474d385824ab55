"""Claims, renewals, releases and takeovers."""

import pytest
from harness import column, fence, pick, seconds_between, sleep_past


@pytest.fixture
def holder(job):
    return job.by("worker/0")


@pytest.fixture
def rival(job):
    return job.by("worker/1")


@pytest.mark.parametrize(
    ("task", "members", "seconds"), [("work", {}, 600), ("chore", {}, 300), ("work", {"lease_seconds": 86400}, 86400)]
)
def test_a_claim_takes_a_lease(holder, task, members, seconds):
    receipt = holder.claim(task, **members).ok()
    assert pick(receipt, "version", "owner") == (1, "apikey:worker/0")
    assert seconds_between(holder.history()[0]["at"], receipt["lease_expires_at"]) == seconds
    shown = ("version", "owner", "lease_expires_at")
    assert pick(holder.field(task).ok(), *shown) == pick(receipt, *shown)


@pytest.mark.parametrize("members", [{}, {"renew": True}, {"lease_seconds": 0}])
def test_a_live_lease_keeps_others_out(holder, rival, members):
    lease = pick(holder.claim().ok(), "owner", "lease_expires_at")
    assert pick(rival.claim(**members).refused("HELD"), "owner", "lease_expires_at") == lease


def test_renewal_keeps_the_version_and_a_second_claim_moves_it(holder):
    first = holder.claim().ok()
    renewal = holder.claim(renew=True).ok()
    assert renewal["version"] == 1
    assert renewal["lease_expires_at"] > first["lease_expires_at"]
    assert holder.claim().ok()["version"] == 2
    assert column(holder.export(), "op") == ["claim", "renew", "claim"]


def test_a_release_frees_the_task(holder, rival):
    holder.claim().ok()
    assert pick(holder.claim(lease_seconds=0).ok(), "version", "owner") == (2, None)
    assert "took_over_from" not in rival.claim().ok()
    assert column(holder.export(), "op") == ["claim", "release", "claim"]


@pytest.mark.parametrize("members", [{"renew": True}, {"lease_seconds": 0}])
def test_only_the_holder_of_that_version_renews_or_releases(holder, members):
    holder.claim(**members).refused("NOT_HOLDER")
    holder.claim().ok()
    holder.claim(expected_version=7, **members).refused("NOT_HOLDER")
    holder.claim(expected_version=1, **members).ok()


def test_a_plain_claim_checks_its_expected_version(holder):
    assert holder.claim(expected_version=3).refused("STALE")["current_version"] == 0
    holder.claim(expected_version=0).ok()


def test_instances_of_one_identity_exclude_each_other(holder):
    holder.claim(instance="a").ok()
    holder.claim(instance="b").refused("HELD")
    holder.claim(renew=True).refused("HELD")
    holder.claim(instance="a", renew=True).ok()
    assert holder.history()[0]["instance"] == "a"


def test_a_lapsed_lease_stands_until_it_is_taken_over(holder, rival):
    holder.claim("chore", lease_seconds=1).ok()
    sleep_past(holder.claim(lease_seconds=1).ok()["lease_expires_at"])
    holder.claim("chore", renew=True).ok()
    holder.put("result", "late", based_on=[fence("work", 1)]).ok()
    rival.claim(renew=True).refused("NOT_HOLDER")

    assert pick(rival.claim().ok(), "version", "owner", "took_over_from") == (2, "apikey:worker/1", "apikey:worker/0")
    assert pick(rival.history()[0], "op", "took_over_from") == ("takeover", "apikey:worker/0")
    holder.put("result", "too late", based_on=[fence("work", 1)]).refused("STALE_PREMISE")
    holder.claim(renew=True).refused("HELD")


@pytest.mark.parametrize("seconds", [-1, 86401, "60"])
def test_the_lease_has_a_range(holder, seconds):
    assert "lease_seconds" in holder.claim(lease_seconds=seconds).refused("MALFORMED")["message"]


def test_a_stale_claim_names_who_moved_the_task(job):
    job.by("worker/0").claim().ok()
    assert job.by("worker/1").claim(expected_version=0).refused("STALE")["author"] == "apikey:worker/0"
