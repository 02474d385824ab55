"""Writes tests/fixtures/format-N: stores of this version, and what it answered from them. Run by `make fixtures`.

No answer depends on the day on which it is asked for: every lease and grant has ended by the time it is recorded.
"""

import json
import re
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path
from urllib.parse import quote, urlencode

from harness import KSLATE, ROOT, Gateway, cite, eventually, fence, on, output, sleep_past, write
from postgres_server import running_postgres

FIXTURES = ROOT / "tests/fixtures"
KEYSTONE = KSLATE.with_name("keystone")
# A store remembers the path of its policy. This one says nothing about the machine.
POLICY_PATH = Path("/proc/self/cwd/policy.yaml")
ROLES = """\
  roles:
    lead: { identities: [apikey:lead], read: ["*"], write: ["*"], claim: ["*"], redact: true }
    worker: { identities: ["apikey:worker/*"], read: ["*"], claim: ["*"], request: ["*"], spend: ["*"] }
"""
CASES = """\
  fields:
    plan: { type: string }
    team: { mode: soft, index: true }
    status: { type: string, enum: [open, closed] }
    note: { mode: soft }
    steps: { mode: append }
    work: { mode: task, max_attempts: 2 }
    permit: { mode: authority }
  ttl: { after: 36500d }
"""
ALERTS = "  fields: { text: { mode: soft } }\n  ttl: { after: 1s, onExpire: archive }\n"
MEMOS = "  fields: { text: { mode: soft } }\n"
AWKWARD = {"text": 'it\'s "é😀" \\ \t\n\0', "numbers": [2**64 - 1, 0.1, -1e-7], "nothing": None}
SECRET = "a-password-that-was-redacted"
# More than one block of the embedded store's lists of positions.
LONG_HISTORY = 40
KEYSTONE_QUESTIONS = ["verify", "goal trace clean-urls", "goal list", "mem list", "budget list", "dispatch list"]


def policy(**specs):
    head = "---\napiVersion: kslate.dev/v1alpha1\nkind: SharedContext\nmetadata: {{ name: {} }}\nspec:\n"
    return "".join(head.format(name) + spec + ROLES for name, spec in specs.items())


def write_early_rows(gateway):
    lead = gateway.client()
    cases, alert = lead.records("cases"), lead.record("alerts/disk")
    for text in ("first life", "second life"):
        alert.put("text", text).ok()
        alert.put("text", SECRET).ok()
        alert.redact(2).ok()
        sleep_past(alert.get().ok()["expires_at"])
    eventually(lambda: gateway.metric("kslate_expired_records_total") == 2)
    lead.record("memos/orphan").put("text", "its class is a tombstone").ok()
    gateway.reload(gateway.policy, policy(cases=CASES + "  description: Revised.\n", alerts=ALERTS))

    for name, team in (("early", "red"), ("both", "red"), (quote("é 1"), "blue")):
        cases[name].put("team", team).ok()
    write_case(cases["early"], cases["both"])
    lead.transact(*(write("append", cases["both"], "steps", value=step) for step in range(LONG_HISTORY))).ok()

    for _ in range(2):
        sleep_past(cases["parked"].claim(lease_seconds=1).ok()["lease_expires_at"])
    cases["done"].release(expected_version=cases["done"].claim().ok()["version"], done=True).ok()
    cases["revoked"].grant("deploy").ok()
    cases["revoked"].revoke(1).ok()
    cases["expired"].grant("deploy", expires_seconds=1).ok()


def write_late_rows(gateway):
    cases = gateway.client().records("cases")
    cases["both"].put("team", "blue").ok()
    cases["both"].append("steps", "late").ok()
    cases["late"].put("team", "red").ok()
    write_case(cases["late"], cases["both"])


def write_case(case, other):
    """One of each kind of row. The redaction comes first, since it saves the state and empties the log."""
    worker = case.by("worker/0")
    case.redact(case.put("note", SECRET).ok()["seq"]).ok()
    first = case.plan("restart", 0, invocation={"model": "none"}).ok()
    case.append("steps", AWKWARD, based_on=[on("plan", 1)], cites=[cite(first)]).ok()
    other.put("note", f"rests on {case.name}", based_on=[case.at("plan", 1)]).ok()
    case.keyed("second-plan").plan("add a replica", 1).ok()
    case.plan("wait", 1).refused("STALE")
    worker.put("note", "not mine to write").refused("SCOPE_DENIED")
    case.decline(worker.ask("plan", "give up").ok()["request"]).ok()
    worker.ask("status", "closed").ok()
    case.checkpoint({"goal": "recover"}).ok()
    case.grant("deploy").ok()
    worker.spend("deploy").ok()
    claim = case.claim(lease_seconds=1).ok()
    case.put("status", "open", expected_version=0, based_on=[fence("work", claim["version"])]).ok()
    sleep_past(claim["lease_expires_at"])


def questions(lead):
    yield from ("/v1/classes", "/v1/classes/cases", "/v1/classes/memos", "/v1/verify", "/v1/requests/cases")
    yield from ("/v1/records/memos/orphan", "/v1/history/alerts", "/v1/history/cases?outcome=refused")
    for epoch in sorted({row["epoch"] for row in lead.records("alerts").history()}):
        yield from (f"/v1/archive/alerts/disk?epoch={epoch}", f"/v1/records/alerts/disk/verify?epoch={epoch}")
    yield "/v1/records/cases"
    for where in ({"team": "red"}, {"team": "blue"}, {"status": "open"}):
        yield "/v1/records/cases?" + urlencode({"where": json.dumps(where)})
    for state in ("lapsed", "done", "parked"):
        yield f"/v1/records/cases?task=work&state={state}"
    yield from ("/v1/records/cases/both/verify", "/v1/records/cases/both/fields/steps?after=28")
    yield from (f"/v1/records/cases/{name}" for name in ("revoked", "expired"))
    for name in ("early", "late"):
        yield f"/v1/views/cases/{name}"
        for suffix in ("", "?at=3", "/history", "/checkpoint", "/verify", "/fields/plan/blame"):
            yield f"/v1/records/cases/{name}{suffix}"
        yield f"/v1/records/cases/{name}/fields/plan/impact?version=1"
        yield f"/v1/records/cases/{name}/fields/steps/why?version=1"


def recorded_answers(gateway):
    lead = gateway.client()
    cases = lead.records("cases")
    with cases.watch(cursor="start") as feed:
        events = [(feed.take(1)[0]["digest"], feed.cursor) for _ in cases.history()]
    return {
        **{path: lead.get(path).ok() for path in questions(lead)},
        "feed": [{"digest": digest, "cursor": cursor} for digest, cursor in events],
        "receipts": {
            name: cases[name].keyed("second-plan").plan("add a replica", 1).ok() for name in ("early", "late")
        },
    }


def fill(store, scratch):
    """Ends with a kill -9, so that the late rows of an embedded store are in no saved state."""
    with chdir(scratch):
        gateway = Gateway(
            scratch, store, ("--worker-interval", "50ms"), policy(cases=CASES, alerts=ALERTS, memos=MEMOS)
        )
        gateway.policy = POLICY_PATH
        try:
            write_early_rows(gateway.start())
            gateway.flags = ("--no-worker",)
            gateway.restart()
            write_late_rows(gateway)
            return recorded_answers(gateway)
        finally:
            gateway.kill()


def pack(archive, folder, paths):
    def anonymous(member):
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return member

    with tarfile.open(archive, "w:xz") as packed:
        for path in sorted(paths):
            packed.add(path, path.relative_to(folder), filter=anonymous)


def save_answers(path, answers):
    """One line for each answer."""
    lines = (f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def keystone(work, *arguments):
    return json.loads(
        output(subprocess.run([KEYSTONE, *arguments, "--json"], cwd=work, capture_output=True, text=True))
    )


def write_embedded(target, scratch):
    store = scratch / "store"
    save_answers(target / "embedded.json", fill(store, scratch))
    pack(target / "embedded.tar.xz", store, store.glob("kslate.db*"))


def write_postgres(target, scratch):
    """Returns the store's format."""
    with running_postgres() as server:
        save_answers(target / "postgres.json", fill(server.url(), scratch))
        dump = server.run("pg_dump", "--no-owner", "--no-privileges", "--schema=kslate", server.url())
        # Only some releases of psql know these commands.
        (target / "postgres.sql").write_text(re.sub(r"(?m)^\\(un)?restrict .*\n", "", dump), encoding="utf-8")
        return server.sql("SELECT max(format) FROM kslate.migrations")


def write_keystone(target, scratch):
    output(subprocess.run([ROOT / "examples/keystone/deliver.sh", scratch], capture_output=True, text=True))
    work = scratch / "work"
    save_answers(target / "keystone.json", {words: keystone(work, *words.split()) for words in KEYSTONE_QUESTIONS})
    pack(target / "keystone.tar.xz", work, [work / ".git" / "keystone"])


def main():
    with tempfile.TemporaryDirectory() as scratch:
        target = Path(scratch, "fixture")
        target.mkdir()
        kept = FIXTURES / f"format-{write_postgres(target, Path(tempfile.mkdtemp(dir=scratch)))}"
        if kept.exists():
            raise SystemExit(f"{kept} exists. Delete it first, but only if no release has written that format.")
        write_embedded(target, Path(tempfile.mkdtemp(dir=scratch)))
        write_keystone(target, Path(tempfile.mkdtemp(dir=scratch)))
        shutil.copytree(target, kept)
    print(f"Wrote {kept}")


if __name__ == "__main__":
    main()
