"""A certificate for 127.0.0.1 that is its own authority, and serves a server and its clients alike."""

import subprocess
from pathlib import Path


def make_certificate(folder: Path) -> tuple[Path, Path]:
    """Returns its file, and that of its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=tester -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key


def make_client_certificate(folder: Path, name: str = "client") -> tuple[Path, Path]:
    """One for this user, which the folder's certificate has signed. Returns its file, and that of its key."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} -addext basicConstraints=CA:false"
    signer = ["-CA", f"{folder}/certificate.pem", "-CAkey", f"{folder}/key.pem"]
    subprocess.run([*request.split(), *signer, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key
