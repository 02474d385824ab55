"""The worker builds the index that a class gains."""

import pytest
from harness import class_yaml, eventually, kslate

pytestmark = pytest.mark.both_stores


@pytest.fixture
def unindexed(serve):
    """A gateway without a worker, whose class has gained an index since its one record was written."""
    gateway = serve("--no-worker", policy=class_yaml("things", "{ size: { mode: soft } }"))
    gateway.client().record("things/a").put("size", 1).ok()
    gateway.reload(gateway.policy, class_yaml("things", "{ size: { mode: soft, index: true } }"))
    return gateway


def test_only_a_gateway_with_a_worker_builds_a_new_index(unindexed):
    things = unindexed.client().records("things")
    assert (things.ids({"size": 1}), unindexed.events("class_indexed")) == (["a"], [])
    unindexed.flags = ()
    unindexed.restart()
    eventually(lambda: unindexed.events("class_indexed"))
    assert things.ids({"size": 1}) == ["a"]


def test_a_single_run_of_the_worker_builds_a_new_index(unindexed):
    unindexed.stop()
    assert "class_indexed" in kslate("worker", "--once", "--store", unindexed.store).stderr
    assert unindexed.start().client().records("things").ids({"size": 1}) == ["a"]
