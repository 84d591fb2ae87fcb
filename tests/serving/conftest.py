import pytest

from tests.support.corpus import STORE_FORMAT_1, example_sentences, write_gold
from tests.support.processes import Server
from weiseg import Segmenter
from weiseg.client.segmenter import SegmenterClient
from weiseg.client.trainer import TrainerClient
from weiseg.model.bundle import Bundle


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A segmenter and a trainer in one process. Tests leave its channel `default` as they found it."""
    arguments = ("segmenter", "trainer", "--http-port", 0, "--max-upload-mib", 64, "--max-queued-jobs", 1)
    with Server(tmp_path_factory.mktemp("server"), *arguments) as running:
        yield running


@pytest.fixture
def client(server):
    with SegmenterClient(server.address) as connected:
        yield connected


@pytest.fixture
def trainer(server):
    with TrainerClient(server.address) as connected:
        yield connected


@pytest.fixture(scope="session")
def library():
    return Segmenter.load()


@pytest.fixture(scope="session")
def small_bundle():
    return Bundle.open(next((STORE_FORMAT_1 / "models").iterdir()))


@pytest.fixture(scope="session")
def gold(tmp_path_factory):
    return write_gold(tmp_path_factory.mktemp("gold") / "news.txt", example_sentences("news", 40))
