"""Backup, restore and migration. Each `store-format-N` is a real backup that later code must still open."""

import asyncio
import json
import shutil

import pytest

from tests.support.corpus import STORE_FORMAT_1
from tests.support.processes import Server, eventually, run_weiseg
from weiseg.client.segmenter import SegmenterClient
from weiseg.client.trainer import TrainerClient
from weiseg.errors import DamagedBundleError, InvalidInputError, PreconditionError
from weiseg.v1.selector_pb2 import Pool
from weiseg.wire.transfer import files_under
from weiseg_trainer.backups import restore, snapshot
from weiseg_trainer.curves import read_record, record_of
from weiseg_trainer.store import Store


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
            == "Restored 1 model\n"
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


def test_a_data_folder_of_format_1_opens_whole(small_bundle, tmp_path):
    folder = shutil.copytree(STORE_FORMAT_1, tmp_path / "trainer")
    shutil.copytree(small_bundle.folder, folder / "models" / "0123456789ab")
    written = json.loads((folder / "catalog.json").read_text())
    written["models"].append({"id": "0123456789ab", "base_id": small_bundle.id})
    written["retrainings"]["default"]["rounds"] = [{"model_id": "0123456789ab", "promoted": True}]
    written["jobs"] = [{"id": "latest", "pool": "default", "state": "STATE_SUCCEEDED"}]
    (folder / "catalog.json").write_text(json.dumps(written))
    before = content(folder)

    store = Store(folder)
    written["retrainings"]["default"]["job_id"] = "latest"
    after = content(folder)
    assert json.loads(after.pop("catalog.json")) == written | {"format_version": 2}
    assert after.items() < before.items() and len(after) == len(before) - 1
    assert len({path.stat().st_ino for path in folder.glob("models/*/tables.npz")}) == 1

    pool, successor = Pool(name="default", id="first"), Pool(name="default", id="second")
    record = read_record(store.catalog, pool)
    assert record.policy.every_label_count == 500 and record.rounds[0].promoted
    with store.edit() as catalog:
        record_of(catalog, pool)
    assert read_record(store.catalog, pool) == record and not read_record(store.catalog, successor).rounds


def test_a_backup_of_format_2_is_restored_and_made_again(tmp_path):
    fixture, store = STORE_FORMAT_1.with_name("store-format-2"), Store(tmp_path / "trainer")
    asyncio.run(restore(store, shutil.copytree(fixture, tmp_path / "sent")))
    assert store.catalog.pinned_model_ids and store.catalog.blind_answers
    with store.scratch() as folder:
        snapshot(store, folder)
        assert content(folder) == content(fixture)
