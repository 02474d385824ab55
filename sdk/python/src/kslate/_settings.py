"""Where the gateway is, how to prove who is calling, and how long to keep trying."""

import ipaddress
import os
import ssl
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ._tls import Tls

File = str | os.PathLike[str]

DEFAULT_SERVER = "http://127.0.0.1:8080"


class Settings:
    def __init__(
        self,
        server: str | None,
        apikey: str | None,
        token_file: File | None,
        ca: File | None,
        cert: File | None,
        key: File | None,
        timeout: float,
        retries: int,
    ) -> None:
        self.server = (server or os.environ.get("KSLATE_SERVER") or DEFAULT_SERVER).rstrip("/")
        if not self.server.startswith(("http://", "https://")):
            raise ValueError(f"the server must be an http:// or https:// URL, not {self.server!r}")
        if apikey is not None and token_file is not None:
            raise ValueError("give apikey or token_file, not both")
        # No proxy can reach this machine's loopback, and one that was asked to would be given the token.
        self.may_use_proxy = not is_loopback(self.server)
        self.timeout = timeout
        self.retries = retries
        self.tls = Tls(_path(ca, "KSLATE_CA"), _path(cert, "KSLATE_CERT"), _path(key, "KSLATE_KEY"))
        self._file = _path(token_file, "KSLATE_TOKEN_FILE") if apikey is None else None
        if self._file:
            apikey = _token_in(self._file)
        self._token = (os.environ.get("KSLATE_APIKEY", "") if apikey is None else apikey).strip()

    def token(self) -> str:
        """Reads the token file anew. While it is missing or empty in mid-rotation, the last token stands."""
        if self._file:
            with suppress(OSError, ValueError):
                self._token = _token_in(self._file) or self._token
        return self._token

    def credentials(self) -> tuple[str, ssl.SSLContext]:
        """Compares unequal once the token or the TLS files have been replaced."""
        return self.token(), self.tls.context()

    def is_same_caller(self, other: "Settings") -> bool:
        """Whether both present the same credentials to the same gateway."""
        if other is self:
            return True
        return (self.server, self.tls.cert, self.token()) == (other.server, other.tls.cert, other.token())


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.removesuffix(".") == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _path(given: File | None, variable: str) -> Path | None:
    name = (os.environ.get(variable) or None) if given is None else given
    return None if name is None else Path(name).absolute()


def _token_in(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise ValueError(f"the token file {file} is not UTF-8") from None
