"""The standard gRPC health service."""

import pytest
from grpc import StatusCode
from grpc_client import WITH_GRPC, Stub, error_of, open_channel, refusal_in, text_field
from harness import TIMEOUT, eventually

SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


def health(channel, service=""):
    return channel.unary_unary("/grpc.health.v1.Health/Check")(text_field(1, service), timeout=TIMEOUT)


def test_health_needs_no_credential(serve):
    with open_channel(serve(*WITH_GRPC)) as channel:
        assert health(channel) == health(channel, "kslate.v1.Kslate") == SERVING
        assert error_of(lambda: health(channel, "another")).code() == StatusCode.NOT_FOUND


@pytest.mark.postgres
def test_health_follows_the_database(own_postgres, serve):
    server, store = own_postgres
    with open_channel(serve(*WITH_GRPC, store=store)) as channel:
        server.stop()
        error = error_of(lambda: Stub(channel).GetRecord(record="jobs/job-1"))
        assert (refusal_in(error).error, error.code()) == ("UNAVAILABLE", StatusCode.UNAVAILABLE)
        eventually(lambda: health(channel) == NOT_SERVING)
        server.start()
        eventually(lambda: health(channel) == SERVING)
