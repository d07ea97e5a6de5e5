# SPDX-License-Identifier: Apache-2.0
"""The TLS key that a user's workers and clients share, unless they are given another.

Any user of a machine can connect to a loopback port. Both ends of a connection must therefore
show a certificate, whose key is in a file that only this user can read.
"""

from __future__ import annotations

import contextlib
import datetime
import os
import ssl
import stat
import tempfile
from pathlib import Path

from tensorlet.core import errors
from tensorlet.extras import needs_extra

with needs_extra("cluster", "A cluster"):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec
    from distributed import Security

_LIFETIME = datetime.timedelta(
    days=36_500
)  # Renewing it would lock clients out of running workers.


def key_file() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(folder, "tensorlet", "cluster.pem")


def has_certificate(security: Security, role: str) -> bool:
    """Whether settings, from the caller or from Dask's configuration, turn TLS on."""
    settings = security.get_tls_config_for_role(role)
    return bool(settings["ca_file"] and settings["cert"])


def users_security() -> Security:
    """Returns TLS settings with this user's key, which is made on first use."""
    path = key_file()
    try:
        if not path.exists():
            _create(path)
        with path.open("rb") as file:
            _check_private(path, os.fstat(file.fileno()))
        files = {
            f"tls_{role}_{part}": str(path)
            for role in ("client", "worker")
            for part in ("cert", "key")
        }
        security = Security(require_encryption=True, tls_ca_file=str(path), **files)
        security.get_connection_args("client")
    except ssl.SSLError as error:
        raise errors.FailedPreconditionError(
            f"{path} holds no key and certificate ({error}): delete it, and a new one is made"
        ) from error
    except OSError as error:
        raise errors.PermissionDeniedError(
            f"Cannot keep the cluster's key in {path} ({error}): set XDG_CONFIG_HOME to a folder "
            "of your own"
        ) from error
    return security


def _check_private(path: Path, status: os.stat_result) -> None:
    if os.name == "posix" and (
        status.st_uid != os.getuid() or stat.S_IMODE(status.st_mode) & 0o077
    ):
        raise errors.PermissionDeniedError(
            f"{path} is not yours alone, and whoever reads it can run code on your workers: "
            "delete it, and a new one is made"
        )


def _create(path: Path) -> None:
    """Workers that start together must agree on one key, so the first to link its file wins."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:  # Its mode is 0600.
        draft.write(_new_key_and_certificate())
        draft.flush()
        os.fsync(draft.fileno())
        with contextlib.suppress(FileExistsError):
            os.link(draft.name, path)


def _new_key_and_certificate() -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "tensorlet")])
    start = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + _LIFETIME)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return private + certificate.public_bytes(pem)
