"""Mistakes in a class with an owner, requests, transitions or authority."""

import pytest
from harness import OWNERS, failure, kslate


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        ("request: [note], spend", "write: [note], spend", "owner"),
        ("request: [note], spend", "claim: [work], spend", "owner"),
        ("request: [note], spend", 'write: ["*"], spend', "owner"),
        ("owner: lead", "owner: boss", "boss"),
        ("request: [note], spend", "request: [nothing], spend", "nothing"),
        ("request: [note], spend", "request: [work], spend", "task"),
        ("spend: [permit]", "spend: [plan]", "authority"),
        ("initial: [draft]", "initial: [fresh]", "fresh"),
        ("initial: [draft]", "initial: []", "initial"),
        ("{ draft: [review,", "{ fresh: [review,", "fresh"),
        ("{ draft: [review,", "{ draft: [fresh,", "fresh"),
        ("plan: { type: string }", "plan: { initial: [a] }", "enum"),
        ("plan: { type: string }", "plan: { transitions: { a: [b] } }", "enum"),
        ("plan: { type: string }", "plan: { mode: soft, enum: [a], initial: [a] }", "initial"),
        ("plan: { type: string }", "plan: { depends_on: [status] }", "depends_on"),
        ("plan: { type: string }", "plan: { basis: always }", "always"),
        ("depends_on: [plan, status]", "depends_on: [nothing]", "nothing"),
        ("depends_on: [plan, status]", "depends_on: [merge]", "merge"),
        ("permit: { mode: authority }", "permit: { mode: authority, index: true }", "index"),
    ],
)
def test_a_mistake_in_the_policy_is_reported_with_its_line(tmp_path, good, bad, cause):
    path, line = tmp_path / "policy.yaml", OWNERS[: OWNERS.index(good)].count("\n") + 1
    path.write_text(OWNERS.replace(good, bad, 1))
    assert cause in failure(kslate("validate", path)).partition(f"{path}:{line}: ")[2]
