"""Makes the certificates for mutual TLS: an authority of our own, and one identity per role."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from son_core.files.source import write_atomic
from son_wire.tls import AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE, ROLES

VALID_DAYS = 825


def ensure_certificates(folder: Path, renew: bool = False) -> bool:
    """Write `folder/<role>/` for every role, unless all are there. Returns whether it did.

    The authority's key is never written, so nobody can add an identity later.
    """
    if not renew and all((folder / role / KEY_FILE).exists() for role in ROLES):
        return False
    authority_key = ec.generate_private_key(ec.SECP256R1())
    authority = _certify("son-controller authority", authority_key, authority_key, None)
    for role in ROLES:
        (folder / role).mkdir(parents=True, exist_ok=True)
        (folder / role / KEY_FILE).unlink(missing_ok=True)  # so that a half-made set is remade
    for role in ROLES:
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = _certify(role, key, authority_key, authority)
        pem = serialization.Encoding.PEM
        secret = key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        write_atomic(folder / role / AUTHORITY_FILE, authority.public_bytes(pem))
        write_atomic(folder / role / CERTIFICATE_FILE, certificate.public_bytes(pem))
        write_atomic(folder / role / KEY_FILE, secret, mode=0o600)
    return True


def _certify(
    name: str,
    key: ec.EllipticCurvePrivateKey,
    signer: ec.EllipticCurvePrivateKey,
    authority: x509.Certificate | None,
) -> x509.Certificate:
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name=authority.subject if authority else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),  # other machines' clocks may be behind
        not_valid_after=now + timedelta(days=VALID_DAYS),
    ).add_extension(x509.BasicConstraints(ca=authority is None, path_length=None), critical=True)
    if authority:
        names = x509.SubjectAlternativeName([x509.DNSName(name)])
        builder = builder.add_extension(names, critical=False)
    return builder.sign(signer, hashes.SHA256())
