"""The server's certificate: the operator's, or one that it signs itself."""

import ssl
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from quoth_server.data_folder import DataFolder
from quoth_server.domain.errors import first_line, invalid

# A home server's address changes, so clients check this name instead. RFC 2606 keeps it from ever being anyone's.
OWN_NAME = "quoth.invalid"


@dataclass(frozen=True, slots=True)
class Tls:
    credentials: grpc.ServerCredentials
    certificate_file: Path
    key_file: Path
    own_certificate: bytes = b""
    """In DER, if it is self-signed."""
    name: str = ""


def from_files(certificate: Path, key: Path) -> Tls:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password=b"")
        return Tls(grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())]), certificate, key)
    except OSError as error:
        advice = "give a PEM certificate chain and its unencrypted private key"
        raise invalid(f"cannot use {certificate} and {key} for TLS: {first_line(error)}; {advice}") from None


def self_signed(folder: DataFolder) -> Tls:
    """Made once and kept in the data folder, since every paired device trusts this very certificate."""
    both = folder.kept("tls.pem", _key_and_certificate)
    tls = from_files(both, both)
    certificate = x509.load_pem_x509_certificate(both.read_bytes())
    both.with_suffix(".crt").write_bytes(certificate.public_bytes(Encoding.PEM))  # For clients' --ca.
    return replace(tls, own_certificate=certificate.public_bytes(Encoding.DER), name=OWN_NAME)


def _key_and_certificate() -> str:
    key = ec.generate_private_key(ec.SECP256R1())  # Small enough for a QR code.
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, OWN_NAME)])
    # Devices pin it, so an expiry would only cut them off. The end is RFC 5280's way to say that there is none.
    first, last = datetime(2020, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), first, last)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(OWN_NAME)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return (private + certificate.public_bytes(Encoding.PEM)).decode()
