"""A gRPC client, on the messages that protoc makes from the published .proto file."""

import functools
import importlib.util
import json
import subprocess
import tempfile

import grpc
import pytest
from harness import ROOT, TIMEOUT, token_of

WITH_GRPC = ("--grpc-listen", "127.0.0.1:0")


@functools.cache
def messages():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["protoc", f"-I{ROOT}/proto", f"--python_out={folder}", "kslate/v1/kslate.proto"], check=True)
        spec = importlib.util.spec_from_file_location("kslate_pb2", f"{folder}/kslate/v1/kslate_pb2.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return module


def methods():
    return messages().DESCRIPTOR.services_by_name["Kslate"].methods_by_name


def grpc_address(gateway):
    return gateway.events("listening")[0]["grpc"]


def open_channel(gateway, *options):
    return grpc.insecure_channel(grpc_address(gateway), [("grpc.enable_http_proxy", 0), *options])


def text_field(number, text):
    """A message of one short string."""
    return bytes([number << 3 | 2, len(text)]) + text.encode()


def error_of(call):
    with pytest.raises(grpc.RpcError) as raised:
        call()
    return raised.value


def refusal_in(error):
    """The Refusal in an error's details."""
    status = messages().Status.FromString(dict(error.trailing_metadata())["grpc-status-details-bin"])
    assert status.code == error.code().value[0]
    [detail] = status.details
    refusal = messages().Refusal()
    assert detail.Unpack(refusal)
    assert error.details().startswith(f"{refusal.error}: ")
    return refusal


def assert_shows(message, answer, path="answer"):
    """Every member of an HTTP answer is in the message, with the same value."""
    fields = message.DESCRIPTOR.fields_by_name
    if "json" in fields:
        assert json.loads(message.json) == answer, path
    for name, expected in answer.items():
        if f"{name}_json" in fields:
            assert json.loads(getattr(message, f"{name}_json")) == expected, f"{path}.{name}"
        elif name in fields:
            assert_equal(getattr(message, name), expected, f"{path}.{name}")
        else:
            assert "json" in fields, f"{message.DESCRIPTOR.name} has no field for {path}.{name}"


def assert_equal(actual, expected, path):
    if hasattr(actual, "DESCRIPTOR") and expected is None:
        assert actual.ByteSize() == 0, path
    elif hasattr(actual, "DESCRIPTOR"):
        assert_shows(actual, expected, path)
    elif isinstance(expected, dict | list):
        assert len(actual) == len(expected), path
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_equal(actual[key], expected[key], f"{path}[{key}]")
    else:
        assert actual == (type(actual)() if expected is None else expected), path


class Stub:
    """One credential on one channel. `stub.Put(record=…)` gives the answer; a streaming method gives the call."""

    def __init__(self, channel, name="lead", metadata=None):
        self.channel = channel
        self.name = name
        self.metadata = metadata or {}

    def by(self, name):
        return Stub(self.channel, name)

    def with_metadata(self, key, value):
        return Stub(self.channel, self.name, {**self.metadata, key: value})

    def send(self, method, request):
        """Sends a request's bytes."""
        described = methods()[method]
        kind = self.channel.unary_stream if method in ("Watch", "Export") else self.channel.unary_unary
        parse = getattr(messages(), described.output_type.name).FromString
        credential = {"authorization": f"Bearer {token_of(self.name)}"} if self.name else {}
        call = kind(f"/kslate.v1.Kslate/{method}", response_deserializer=parse)
        return call(request, metadata=[*credential.items(), *self.metadata.items()], timeout=TIMEOUT)

    def __getattr__(self, method):
        if method not in methods():
            raise AttributeError(method)
        request = getattr(messages(), methods()[method].input_type.name)
        return lambda **fields: self.send(method, request(**fields).SerializeToString())
