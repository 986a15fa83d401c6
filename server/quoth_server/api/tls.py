"""The server's TLS certificate: the operator's, or one that the server signs itself."""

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
from quoth_server.domain.errors import first_line, invalid_request

SELF_SIGNED_NAME = "quoth.invalid"
"""The name in a self-signed certificate.

A home server's address changes, so clients check this name instead. RFC 2606 keeps it from ever being anyone's.
"""

# Devices pin the certificate, so an expiry would only cut them off. This end is RFC 5280's way to say there is none.
_VALID_FROM = datetime(2020, 1, 1, tzinfo=UTC)
_VALID_UNTIL = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Tls:
    """A certificate and its private key: as credentials for gRPC, and as files for the HTTP server."""

    credentials: grpc.ServerCredentials
    certificate_file: Path
    key_file: Path
    self_signed_certificate: bytes = b""
    """The certificate in DER if it is self-signed, for clients to pin."""
    server_name: str = ""
    """The name that clients should check if the certificate is self-signed."""


def from_files(certificate_file: Path, key_file: Path) -> Tls:
    """Load a PEM certificate chain and its unencrypted private key."""
    try:
        # This only checks the files. The empty password keeps OpenSSL from prompting for one.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate_file, key_file, password=b"")
        credentials = grpc.ssl_server_credentials([(key_file.read_bytes(), certificate_file.read_bytes())])
    except OSError as error:
        advice = "give a PEM certificate chain and its unencrypted private key"
        raise invalid_request(
            f"cannot use {certificate_file} and {key_file} for TLS: {first_line(error)}; {advice}"
        ) from None
    return Tls(credentials, certificate_file, key_file)


def self_signed(folder: DataFolder) -> Tls:
    """Load the data folder's self-signed certificate, after making it if there is none.

    It is made only once, since every paired device trusts this very certificate.
    """
    pem_file = folder.ensure_private_file("tls.pem", _new_key_and_certificate)
    tls = from_files(certificate_file=pem_file, key_file=pem_file)
    certificate = x509.load_pem_x509_certificate(pem_file.read_bytes())
    pem_file.with_suffix(".crt").write_bytes(certificate.public_bytes(Encoding.PEM))  # For clients' --ca.
    return replace(tls, self_signed_certificate=certificate.public_bytes(Encoding.DER), server_name=SELF_SIGNED_NAME)


def _new_key_and_certificate() -> str:
    """Return a new private key and a certificate signed with it, as one PEM text."""
    key = ec.generate_private_key(ec.SECP256R1())  # Small enough for a QR code.
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, SELF_SIGNED_NAME)])
    builder = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=_VALID_FROM,
        not_valid_after=_VALID_UNTIL,
    )
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(SELF_SIGNED_NAME)]), critical=False)
    certificate = builder.sign(key, hashes.SHA256())

    private_pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return (private_pem + certificate.public_bytes(Encoding.PEM)).decode()
