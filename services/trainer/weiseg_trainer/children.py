"""Ends a job's process together with those that it started."""

import os
import signal
import subprocess
import sys
from contextlib import suppress


def kill_with_children(pid: int) -> None:
    """On POSIX, the process must lead its own group."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
