"""Certificate authorities, and the certificates that they issue, as PEM files."""

import itertools
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

PEM = serialization.Encoding.PEM
DAY = 86400
NUMBERS = itertools.count(1)
CLIENT, SERVER = ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH

# What editors and tools do to a text file.
SAVED_AS = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "bom-and-crlf": lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
    "no-final-newline": lambda text: text.rstrip(),
    "blank-lines": lambda text: b"\n" + text + b"\n\n",
}


def saved(path, data):
    path.write_bytes(data)
    return path


def replace(path, data):
    """Changes a file in one step."""
    saved(path.with_suffix(".new"), data).replace(path)


@dataclass
class Pair:
    """A private key and its certificate. The file `cert` also holds any intermediate authorities."""

    private: object
    certificate: x509.Certificate
    cert: Path
    key: Path

    @property
    def der(self):
        return self.certificate.public_bytes(serialization.Encoding.DER)

    @property
    def expiry(self):
        return self.certificate.not_valid_after.replace(tzinfo=UTC).isoformat()

    def key_bytes(self, password=None, traditional=False):
        form = serialization.PrivateFormat.TraditionalOpenSSL if traditional else serialization.PrivateFormat.PKCS8
        lock = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
        return self.private.private_bytes(PEM, form, lock)

    def copy_to(self, folder):
        """Writes `tls.crt` and `tls.key`, over any that are there."""
        replace(folder / "tls.crt", self.cert.read_bytes())
        replace(folder / "tls.key", self.key.read_bytes())
        return Pair(self.private, self.certificate, folder / "tls.crt", folder / "tls.key")

    def mount_at(self, folder):
        """The same, as the kubelet updates a Secret's volume: the files are links through one link that it swaps."""
        version = folder / f"..{next(NUMBERS)}"
        version.mkdir()
        self.copy_to(version)
        (folder / "..data_tmp").symlink_to(version.name)
        (folder / "..data_tmp").replace(folder / "..data")
        for name in ("tls.crt", "tls.key"):
            if not (folder / name).is_symlink():
                (folder / name).symlink_to(f"..data/{name}")
        return Pair(self.private, self.certificate, folder / "tls.crt", folder / "tls.key")


def make_pair(folder, signer, common_name, extensions, valid=(-DAY, DAY), private=None):
    """`valid` is in seconds from now. With no signer, the certificate signs itself. `common_name` may be a list."""
    private = private or ec.generate_private_key(ec.SECP256R1())
    common_names = common_name if isinstance(common_name, list) else [common_name]
    parts = [(NameOID.ORGANIZATION_NAME, "Tests"), *((NameOID.COMMON_NAME, name) for name in common_names)]
    subject = x509.Name([x509.NameAttribute(kind, text) for kind, text in parts if text])
    start, end = (datetime.now(UTC) + timedelta(seconds=seconds) for seconds in valid)
    builder = x509.CertificateBuilder(
        issuer_name=signer.pair.certificate.subject if signer else subject,
        subject_name=subject,
        public_key=private.public_key(),
        serial_number=x509.random_serial_number(),
    )
    builder = builder.not_valid_before(start).not_valid_after(end)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
    certificate = builder.sign(signer.pair.private if signer else private, hashes.SHA256())
    number = next(NUMBERS)
    pair = Pair(private, certificate, folder / f"{number}.crt", folder / f"{number}.key")
    pair.cert.write_bytes(certificate.public_bytes(PEM) + (signer.intermediates if signer else b""))
    pair.key.write_bytes(pair.key_bytes())
    return pair


@dataclass
class Authority:
    pair: Pair
    intermediates: bytes = b""

    @classmethod
    def root(cls, folder, name):
        return cls(make_pair(folder, None, name, [x509.BasicConstraints(True, None)]))

    @property
    def file(self):
        return self.pair.cert

    def intermediate(self, name, **options):
        pair = make_pair(self.file.parent, self, name, [x509.BasicConstraints(True, None)], **options)
        return Authority(pair, pair.cert.read_bytes())

    def issue(self, common_name, uris=(), dns=(), ips=(), usage=CLIENT, **options):
        names = [*map(x509.DNSName, dns), *map(x509.UniformResourceIdentifier, uris)]
        names += [x509.IPAddress(ip_address(ip)) for ip in ips]
        extensions = [x509.BasicConstraints(False, None)]
        extensions += [x509.SubjectAlternativeName(names)] if names else []
        extensions += [x509.ExtendedKeyUsage([usage])] if usage else []
        return make_pair(self.file.parent, self, common_name, extensions, **options)

    def server(self, **options):
        return self.issue("gateway", ips=["127.0.0.1"], usage=SERVER, **options)

    def context(self, pair=None):
        """For a client that trusts this authority and presents `pair`."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.file)
        if pair:
            context.load_cert_chain(pair.cert, pair.key)
        return context


def serving(pair):
    return ("--tls-cert", pair.cert, "--tls-key", pair.key)
