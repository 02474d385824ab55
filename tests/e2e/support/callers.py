"""One credential on every transport, and a class that admits callers of every provider."""

import itertools
from contextlib import contextmanager
from dataclasses import dataclass

import grpc
from grpc_client import WITH_GRPC, Stub, grpc_address, refusal_in
from harness import KEYS, Client, Gateway, class_yaml
from mcp_client import HttpAgent, Result, tool_call

TRANSPORTS = ["http", "grpc", "mcp"]
NUMBERS = itertools.count(1)
FIELDS = """{
    note: { mode: soft }, steps: { mode: append }, work: { mode: task },
    declared: { mode: soft, minIdentityStrength: issuer-declared },
    bound: { mode: soft, minIdentityStrength: sa-bound } }"""
ROLES = """{ anyone: {
    identities: ["apikey:*", "oidc:*/*", "mtls:*", "mtls:spiffe://example.org/agents/*"],
    read: ["*"], write: ["*"], claim: ["*"] } }"""
DESK = class_yaml("desk", FIELDS, roles=ROLES)


def new_record():
    return f"desk/{next(NUMBERS)}"


@contextmanager
def running_gateway(folder, providers, *flags):
    """A gateway with both listeners, on an embedded store. `providers` is the value of `--identity`."""
    keys = KEYS if "apikey" in providers else None
    gateway = Gateway(folder, folder / "data", ("--identity", providers, *WITH_GRPC, *flags), DESK, keys)
    try:
        yield gateway.start()
        gateway.stop()
    finally:
        gateway.kill()


@dataclass
class Caller:
    """Each call has its own connection. `ca` is the authority to trust, and `pair` the certificate to present."""

    gateway: Gateway
    token: str | None = None
    ca: object = None
    pair: object = None

    @property
    def http(self):
        return Client(self.gateway, self.token, tls=self.ca and self.ca.context(self.pair))

    @contextmanager
    def stub(self):
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        if self.ca:
            files = [self.ca.file, *([self.pair.key, self.pair.cert] if self.pair else [])]
            credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
            channel = grpc.secure_channel(grpc_address(self.gateway), credentials, options)
        else:
            channel = grpc.insecure_channel(grpc_address(self.gateway), options)
        with channel:
            yield Stub(channel, None, self.token and {"authorization": f"Bearer {self.token}"})

    def whoami(self):
        return self.http.get("/v1/whoami")

    def put(self, transport, record, field="note"):
        """The refusal, or None if the write was applied."""
        if transport == "grpc":
            with self.stub() as stub:
                try:
                    stub.Put(record=record, field=field, value_json="1")
                except grpc.RpcError as error:
                    return {"error": refusal_in(error).error, "message": refusal_in(error).message}
                return None
        if transport == "http":
            reply = self.http.record(record).put(field, 1)
        else:
            reply = HttpAgent(self.http).post(tool_call("put", record=record, field=field, value="1"))
            reply = Result(reply.body["result"]) if reply.status == 200 else reply
        return None if reply.outcome == "OK" else reply.refused(reply.outcome)

    def row(self, transport, field="note"):
        """The row of a write that must be applied."""
        record = new_record()
        assert self.put(transport, record, field) is None
        return self.http.record(record).blame(field).ok()["rows"][0]

    def author(self, transport="http"):
        return self.row(transport)["author"]

    def refused(self, code, transport="http", field="note"):
        """The message of a write that must be refused."""
        refusal = self.put(transport, new_record(), field)
        assert refusal, "the write was applied"
        assert refusal["error"] == code, refusal
        return refusal["message"]
