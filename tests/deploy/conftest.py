import pytest

from tests.deploy.images import Images
from tests.deploy.tools import Tools


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    return Tools(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    return Images(tmp_path_factory.mktemp("images"))


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    """numba's cache for all that runs from the images. It starts empty."""
    return tmp_path_factory.mktemp("kernels")
