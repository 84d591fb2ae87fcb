import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes text to a file exactly as given."""

    def save(text, name="file.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save
