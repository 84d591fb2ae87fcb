"""Throw-away certificates for loopback, made by openssl."""

import subprocess
from pathlib import Path
from typing import NamedTuple


class Certificates(NamedTuple):
    """An authority, and a certificate from it that suits both a server and a client."""

    ca: Path
    cert: Path
    key: Path


def make_certificates(folder):
    folder.mkdir(parents=True, exist_ok=True)
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    for arguments in (
        "-subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        "-subj /CN=localhost -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=DNS:localhost,IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{request} {arguments}".split(), cwd=folder, check=True, capture_output=True)
    return Certificates(folder / "ca.pem", folder / "cert.pem", folder / "key.pem")
