"""The class in control.yaml, and the operator's calls over HTTP."""

from harness import ROOT

STEPS = (ROOT / "tests/policies/control.yaml").read_text()


def steps_yaml(*names):
    """The class under each of these names."""
    return "".join("---\n" + STEPS.replace("name: steps", f"name: {name}") for name in names)


def finish(record):
    record.claim().ok()
    return record.release(done=True).ok()


def task(record):
    return record.field("work").ok()


def delete(record):
    return record.send("POST", "/delete", {"evidence": "she asked for it"})


def stop(client, identity, **members):
    return client.request("POST", "/v1/stops", {"identity": identity, "evidence": "it loops", **members})


def unstop(client, identity):
    return client.request("POST", "/v1/stops/lift", {"identity": identity, "evidence": "mended"})
