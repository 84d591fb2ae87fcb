"""Backup and restore. `store-format-1` is a real backup, kept so that later code must still open it."""

import json
import shutil

import pytest

from tests.support.corpus import STORE_FORMAT_1
from tests.support.processes import Server, eventually, run_weiseg
from weiseg.client.segmenter import SegmenterClient
from weiseg.client.trainer import TrainerClient
from weiseg.errors import DamagedBundleError, InvalidInputError, PreconditionError
from weiseg.wire.transfer import files_under


def content(folder):
    return {name: path.read_bytes() for name, path in files_under(folder).items()}


def spoilt_copies(folder):
    """Yields a damaged copy of the backup, with the error that it deserves."""
    catalog = json.loads((STORE_FORMAT_1 / "catalog.json").read_text())
    for number, (pattern, data, error) in enumerate(
        [
            ("catalog.json", "{", InvalidInputError),
            ("catalog.json", json.dumps(catalog | {"format_version": 3}), PreconditionError),
            ("catalog.json", json.dumps(catalog | {"models": [{"id": "../.."}]}), InvalidInputError),
            ("catalog.json", json.dumps(catalog | {"models": [], "recipes": {}}), DamagedBundleError),
            (
                "catalog.json",
                json.dumps(catalog).replace('"base_id": "', '"base_id": "../'),
                DamagedBundleError,
            ),
            ("models/*/crf.npz", "", DamagedBundleError),
            ("dictionaries/*", "", DamagedBundleError),
        ]
    ):
        copy = shutil.copytree(STORE_FORMAT_1, folder / str(number))
        next(copy.glob(pattern)).write_text(data)
        yield copy, error


def test_a_backup_is_verified_restored_served_and_made_again(start, small_bundle, tmp_path):
    server = start(Server, "segmenter", "trainer")
    with TrainerClient(server.address) as trainer, SegmenterClient(server.address) as client:
        for copy, error in spoilt_copies(tmp_path):
            with pytest.raises(error):
                trainer.restore(copy)
        assert not trainer.list_models().models

        assert (
            run_weiseg("models", "restore", STORE_FORMAT_1, "--server", server.address).stdout
            == "Restored 1 models\n"
        )
        eventually(
            lambda: (model := client.get_model()).model_id == small_bundle.id and model.dictionary_versions
        )
        assert "云顶雾芽" in client.cut("新到的云顶雾芽", dictionaries=["teas"])
        with pytest.raises(PreconditionError, match="no models"):
            trainer.restore(STORE_FORMAT_1)

    assert run_weiseg("models", "backup", tmp_path / "again", "--server", server.address).returncode == 0
    again, before = content(tmp_path / "again"), content(STORE_FORMAT_1)
    assert json.loads(again.pop("catalog.json")) == json.loads(before.pop("catalog.json")) | {
        "format_version": 2
    }
    assert again == before
    assert server.stop() == 0
