import pytest

from weiseg import Segmenter


@pytest.fixture(scope="session")
def zh():
    return Segmenter.load("zh")
