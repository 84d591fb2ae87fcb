import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.support.corpus import BUNDLE_FORMAT_1 as FORMAT_1
from weiseg import Segmenter
from weiseg.errors import AlreadyExistsError, DamagedBundleError, NotFoundError
from weiseg.model.bundle import Bundle, pack_arrays, write_bundle


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "bundle")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_a_bundle_of_format_1_gives_the_scores_that_it_always_gave():
    expected = json.loads(FORMAT_1.with_suffix(".json").read_text())
    segmenter = Segmenter.load(FORMAT_1)
    assert segmenter.bundle.id == expected["id"]
    for scorer in ("network", "crf"):
        np.testing.assert_allclose(
            segmenter.analyse([expected["text"]], scorer).marginals, expected[scorer], atol=2e-3
        )


def test_copied_files_make_an_equal_bundle(tmp_path):
    shipped = Bundle.open("zh-fast")
    for name, path in shipped.files().items():
        shutil.copy(path, tmp_path / name)
    assert Bundle.open(tmp_path).id == shipped.id != Bundle.open("zh").id


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda folder: (folder / "network.onnx").write_bytes(b"x"),
            "network.onnx does not match its checksum",
        ),
        (lambda folder: (folder / "crf.npz").unlink(), "crf.npz is missing"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "not a valid manifest"),
        (lambda folder: (folder / "manifest.json").write_text("[]"), "not a valid manifest"),
        (
            lambda folder: edit_manifest(folder, lambda fields: fields["parts"].pop("tables")),
            "not a valid manifest",
        ),
        (
            lambda folder: edit_manifest(folder, lambda fields: fields.update(format_version=9)),
            "format version 9",
        ),
        (
            lambda folder: edit_manifest(
                folder, lambda fields: fields["parts"]["crf"].update(file=str(FORMAT_1 / "crf.npz"))
            ),
            "outside",
        ),
        (
            lambda folder: (
                (folder / "crf.npz").unlink(),
                (folder / "crf.npz").symlink_to(FORMAT_1 / "crf.npz"),
            ),
            "outside",
        ),
    ],
)
def test_damage_is_named(folder, damage, cause):
    damage(folder)
    with pytest.raises(DamagedBundleError, match=cause):
        Segmenter.load(folder)


def rewritten(tmp_path, **contents):
    bundle = Bundle.open(FORMAT_1)
    return write_bundle(tmp_path / "new", bundle.manifest, {**bundle.contents, **contents})


@pytest.mark.parametrize("name", ["singles", "pairs", "words", "shapes", "numbers"])
def test_a_short_table_is_refused_before_a_kernel_reads_past_it(tmp_path, name):
    rows = Bundle.open(FORMAT_1).arrays("rows")
    with pytest.raises(DamagedBundleError, match="network cannot be loaded"):
        Segmenter(rewritten(tmp_path, rows=pack_arrays(rows | {name: rows[name][:-1]})))


def test_a_pickled_array_is_refused(tmp_path):
    np.savez(tmp_path / "pickled.npz", lexicon_keys=np.array([{}], object))
    with pytest.raises(DamagedBundleError, match="tables cannot be loaded"):
        Segmenter(rewritten(tmp_path, tables=(tmp_path / "pickled.npz").read_bytes()))


def test_a_graph_cannot_read_weights_from_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(
        onnx.load(FORMAT_1 / "network.onnx"), "graph.onnx", save_as_external_data=True, location="outside"
    )
    assert Path("outside").exists()
    with pytest.raises(DamagedBundleError, match="network cannot be loaded"):
        Segmenter(rewritten(tmp_path, network=Path("graph.onnx").read_bytes()))


def test_a_bundle_is_never_overwritten(folder):
    bundle = Bundle.open(folder)
    with pytest.raises(AlreadyExistsError):
        write_bundle(folder, replace(bundle.manifest, preset="other"), bundle.contents)
    assert Bundle.open(folder).id == bundle.id


def test_an_unknown_model_lists_the_shipped_ones():
    with pytest.raises(NotFoundError, match="zh, zh-fast"):
        Segmenter.load("zh-fastest")
