"""Reads a folder that a running server is changing."""

import os
from contextlib import suppress
from pathlib import Path

from tests.support.processes import eventually


def contents(folder):
    """Each file's bytes by its path, from a pass in which no file came, went or was renamed."""

    def listing():
        return {Path(parent, name) for parent, _, names in os.walk(folder) for name in names}

    def undisturbed():
        with suppress(FileNotFoundError):
            found = {path: path.read_bytes() for path in listing()}
            return found.keys() == listing() and [found]

    return eventually(undisturbed)[0]


def is_on_disk(folder, text):
    return any(text.encode() in content for content in contents(folder).values())
