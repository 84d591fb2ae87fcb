"""Fixtures that start real processes. Whatever they start is killed when its test or the run ends."""

import signal
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support.certificates import make_certificates
from tests.support.processes import Redis, Server

# A run in the background ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # likewise under nohup

# This check reads the clock, so a busy machine, or the first build of the Unicode tables, would fail it.
settings.register_profile("untimed", suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")


@pytest.fixture
def start(tmp_path_factory):
    """`start(Server, "segmenter", ...)` or `start(Redis, ...)`, each in a new folder."""
    with ExitStack() as stack:

        def start(kind: type[Server | Redis], *arguments, **options):
            return stack.enter_context(kind(tmp_path_factory.mktemp(kind.__name__), *arguments, **options))

        yield start


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    """One Redis for the tests that leave it running. They keep apart by pool names."""
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("certificates"))
