"""OpenID providers, run by tests/oidc_issuer/serve.mjs, and the tokens that a real one would not issue."""

import base64
import hmac
import itertools
import json
import subprocess
import time
from contextlib import contextmanager
from functools import partial

import httpx
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils
from harness import ROOT, TIMEOUT, install_node_modules

FOLDER = ROOT / "tests" / "oidc_issuer"
NUMBERS = itertools.count(1)
CURVES = {"ES256": ("P-256", ec.SECP256R1), "ES384": ("P-384", ec.SECP384R1), "ES512": ("P-521", ec.SECP521R1)}


def encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def claims_in(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def sleep_until_expired(token):
    time.sleep(max(0, claims_in(token)["exp"] - time.time()) + 0.02)


def jwt(header, claims, sign):
    signed = ".".join(encode(json.dumps(part).encode()) for part in (header, claims))
    return f"{signed}.{encode(sign(signed.encode()))}"


class Key:
    """A signing key for one algorithm."""

    def __init__(self, alg, kid=None, bits=2048):
        self.alg = alg
        self.kid = kid or f"key-{next(NUMBERS)}"
        curve = CURVES.get(alg)
        self.private = ec.generate_private_key(curve[1]()) if curve else rsa.generate_private_key(65537, bits)

    def jwk(self, private=False):
        secret = self.private.private_numbers()
        public = secret.public_numbers
        if self.alg in CURVES:
            members = {"kty": "EC", "crv": CURVES[self.alg][0]}
            numbers = {"x": public.x, "y": public.y} | ({"d": secret.private_value} if private else {})
        else:
            members = {"kty": "RSA"}
            factors = {"p": secret.p, "q": secret.q, "dp": secret.dmp1, "dq": secret.dmq1, "qi": secret.iqmp}
            numbers = {"n": public.n, "e": public.e} | ({"d": secret.d, **factors} if private else {})
        members |= {name: encode(self.bytes_of(number)) for name, number in numbers.items()}
        return {**members, "kid": self.kid, "alg": self.alg, "use": "sig"}

    def bytes_of(self, number):
        bits = self.private.key_size if self.alg in CURVES else number.bit_length()
        return number.to_bytes((bits + 7) // 8)

    def sign(self, data):
        digest = getattr(hashes, f"SHA{self.alg[2:]}")()
        if self.alg in CURVES:
            return b"".join(map(self.bytes_of, utils.decode_dss_signature(self.private.sign(data, ec.ECDSA(digest)))))
        return self.private.sign(data, padding.PKCS1v15(), digest)

    def hmac_with_public_half(self, data):
        form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        return hmac.digest(self.private.public_key().public_bytes(*form), data, "sha256")


class Issuer:
    def __init__(self, http, origin, rsa_key=None):
        self.http = http
        self.url = f"{origin}/issuer-{next(NUMBERS)}"
        self.publish(rsa_key or Key("RS256"), Key("ES256"))

    def flags(self, alias="corp"):
        return ("--oidc-issuer", f"{alias}={self.url}")

    def control(self, **changes):
        response = self.http.post(f"{self.url}/control", json=changes)
        assert response.is_success, response.text
        return response.json()

    def publish(self, *keys):
        """Replaces the keys. For each algorithm, the first one signs."""
        self.keys = keys
        self.control(keys=[key.jwk(private=True) for key in keys])

    def key(self, alg):
        return next(key for key in self.keys if key.alg == alg)

    def become(self, state):
        self.control(state=state)

    @property
    def fetches(self):
        return self.control()["fetches"]

    def token(self, client="alice", alg="RS256", audience="kslate", seconds=600, **claims):
        """An access token from the client credentials grant."""
        options = json.dumps({"alg": alg, "audience": audience, "seconds": seconds, "claims": claims})
        grant = {"data": {"grant_type": "client_credentials"}, "auth": (client, "secret")}
        response = self.http.post(f"{self.url}/token", headers={"Token-Options": options}, **grant)
        assert response.is_success, response.text
        return response.json()["access_token"]

    def forge(self, key, header=None, sign=None, **changes):
        """A token that is sound but for the changes, in which None removes a member."""
        claims = {"iss": self.url, "sub": "alice", "aud": "kslate", "exp": int(time.time()) + 600, **changes}
        parts = ({"alg": key.alg, "kid": key.kid, **(header or {})}, claims)
        header, claims = ({name: value for name, value in part.items() if value is not None} for part in parts)
        return jwt(header, claims, sign or key.sign)


@contextmanager
def running_issuers(authority=None):
    """Yields a function that makes an issuer. With an authority, the issuers speak TLS."""
    install_node_modules(FOLDER)
    pair = authority and authority.server()
    command = ["node", FOLDER / "serve.mjs", *([pair.cert, pair.key] if pair else [])]
    options = {"verify": authority.context() if authority else True, "headers": {"Connection": "close"}}
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process,
        httpx.Client(trust_env=False, timeout=TIMEOUT, **options) as http,
    ):
        origin = process.stdout.readline().strip()
        assert origin, "the issuer did not start"
        yield partial(Issuer, http, origin)
