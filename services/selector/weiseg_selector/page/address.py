"""The port and the token of `weiseg annotate`, kept from one run to the next.

A browser keeps unsaved work by port, and a tab that is still open knows only its token.
"""

import hashlib
import json
import secrets
import socket
from pathlib import Path
from typing import NamedTuple

from weiseg.system.folders import private_folder
from weiseg.system.writing import write_whole

HOST = "127.0.0.1"


class Address(NamedTuple):
    port: int
    token: str


def address_file(data_dir: Path, server: str, pool: str) -> Path:
    name = hashlib.sha256(json.dumps([server, pool]).encode()).hexdigest()[:16]
    return data_dir / "annotate" / f"{name}.json"


def choose_address(path: Path, port: int) -> Address:
    """The last run's if it can be had, or else `port`, which may be 0, with a new token.

    Whoever holds the old port may have been sent the old token by an open tab.
    """
    try:
        last = Address(**json.loads(path.read_bytes()))
        if port in (0, last.port):
            socket.create_server((HOST, last.port)).close()
            return last
    except (OSError, ValueError, TypeError):
        pass
    return Address(port, secrets.token_urlsafe(16))


def keep_address(path: Path, address: Address) -> None:
    private_folder(path.parent)
    write_whole(path, json.dumps(address._asdict()))
