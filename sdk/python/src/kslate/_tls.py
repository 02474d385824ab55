"""The certificate authority to trust and the certificate to present, followed as their files rotate."""

import functools
import logging
import ssl
import threading
from pathlib import Path
from typing import NoReturn

import httpx

from ._errors import TlsError

log = logging.getLogger("kslate")

# Loading the certificate authorities is most of the cost of a new client.
_default_context = functools.cache(httpx.create_ssl_context)


class Tls:
    def __init__(self, ca: Path | None, cert: Path | None, key: Path | None) -> None:
        if key and not cert:
            raise ValueError("key (or KSLATE_KEY) needs cert (or KSLATE_CERT)")
        self._ca, self.cert, self._key = ca, cert, key or cert
        self._lock = threading.Lock()
        self._seen = self._stamps()
        self._context = self._load() if ca or cert else _default_context()

    def context(self) -> ssl.SSLContext:
        """Another object once the files have changed. While they are missing or do not match, the last one stands."""
        with self._lock:
            try:
                if (stamps := self._stamps()) != self._seen:
                    self._seen = stamps
                    self._context = self._load()
            except FileNotFoundError:
                pass
            except (OSError, TlsError) as error:
                log.warning("keeping the earlier TLS files: %s", error)
            return self._context

    def _stamps(self) -> list[tuple[int, int, int]]:
        stats = (file.stat() for file in (self._ca, self.cert, self._key) if file)
        return [(stat.st_ino, stat.st_ctime_ns, stat.st_size) for stat in stats]

    def _load(self) -> ssl.SSLContext:
        context = _trusting(self._ca) if self._ca else httpx.create_ssl_context()
        if self.cert:
            try:
                context.load_cert_chain(self.cert, self._key, password=self._refuse_encrypted_key)
            except ssl.SSLError as error:
                raise TlsError(self._fault_in_pair(self.cert, error)) from error
        return context

    def _refuse_encrypted_key(self) -> NoReturn:
        # OpenSSL would ask for the password on the terminal.
        raise TlsError(f"the private key in {self._key} is encrypted; decrypt it with `openssl pkey`")

    def _fault_in_pair(self, cert: Path, error: ssl.SSLError) -> str:
        if error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            return f"the private key in {self._key} does not match the certificate in {cert}"
        if b"CERTIFICATE-----" not in cert.read_bytes():
            return f"{cert} holds no PEM certificate"
        if b"PRIVATE KEY-----" not in (self._key or cert).read_bytes():
            return f"{self._key} holds no PEM private key"
        return f"cannot use the certificate in {cert} with the private key in {self._key}: {error}"


def _trusting(ca: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As in curl, the authority need not be a root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        context.load_verify_locations(ca)
    except ssl.SSLError as error:
        raise TlsError(f"{ca} holds no usable PEM certificate") from error
    return context


def handshake_fault(error: BaseException) -> str | None:
    """Why one side refused the other's handshake, if that caused the error. Trying again would not help."""
    while not isinstance(error, ssl.SSLError):
        # httpx chains the error that it wraps, while httpcore takes it as an argument.
        inner = error.__cause__ or next(iter(error.args), None)
        if not isinstance(inner, BaseException):
            return None
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}); check the URL, and ca or KSLATE_CA"
    reason = getattr(error, "reason", None) or ""
    if reason == "WRONG_VERSION_NUMBER":
        return "it does not speak TLS; try http://"
    if "ALERT" in reason and any(word in reason for word in ("CERTIFICATE", "UNKNOWN_CA", "HANDSHAKE", "VERSION")):
        return f"it refused the handshake ({reason}); check cert or KSLATE_CERT"
    return None
