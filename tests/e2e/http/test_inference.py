"""Which HTTP requests with X-Kslate-Scope count as reads."""


def test_a_head_request_vouches_for_nothing(job):
    scoped = job.scoped("turn")
    scoped.get().refused("NOT_FOUND")
    job.plan("a", 0).ok()
    assert scoped.send("HEAD", "", None).status == 200
    scoped.append("steps", 1).refused("STALE_PREMISE")
