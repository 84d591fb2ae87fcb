import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.support.corpus import BUNDLE_FORMAT_1 as FORMAT_1
from weiseg import Segmenter
from weiseg.decoding.output import tokens_of
from weiseg.errors import AlreadyExistsError, DamagedBundleError, NotFoundError
from weiseg.model.bundle import Bundle, pack_arrays, write_bundle
from weiseg.model.vocabulary import fingerprints, vocabulary_of
from weiseg_trainer.learning.example import example_corpus


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "bundle")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("version", ["1", "1-fast", "2"])
def test_a_bundle_of_each_format_gives_the_scores_that_it_always_gave(version):
    stored = FORMAT_1.with_name(f"bundle-format-{version}")
    expected = json.loads(stored.with_suffix(".json").read_text())
    segmenter = Segmenter.load(stored)
    assert segmenter.bundle.manifest.format_version == int(version[0])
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


@pytest.mark.parametrize("value", [np.inf, np.nan, 1e38])
@pytest.mark.parametrize(
    ("part", "name"),
    [("rows", "singles"), ("rows", "pair_scale"), ("crf", "transitions"), ("crf", "weights")],
)
def test_a_weight_that_is_not_finite_is_refused_at_load(tmp_path, part, name, value):
    arrays = Bundle.open(FORMAT_1).arrays(part)
    arrays[name] = arrays[name].astype(np.float32)
    arrays[name].flat[-1] = value
    with pytest.raises(DamagedBundleError, match=f"a weight in its {part} is not finite"):
        Segmenter(rewritten(tmp_path, **{part: pack_arrays(arrays)}))


def test_an_infinite_weight_inside_the_graph_is_refused_at_load(tmp_path):
    graph = onnx.load(FORMAT_1 / "network.onnx")
    bias = graph.graph.initializer[-1]
    bias.CopyFrom(onnx.numpy_helper.from_array(np.array([0, 0, np.inf, 0], np.float32), bias.name))
    with pytest.raises(DamagedBundleError, match="network cannot be loaded"):
        Segmenter(rewritten(tmp_path, network=graph.SerializeToString()))


def test_a_text_ends_with_a_word_whatever_the_scores(zh):
    units = zh.scan(["今天 好", "真好"])
    assert tokens_of(units, np.full(5, np.nan, np.float32)).words() == [["今天", "好"], ["真好"]]


def test_training_words_cannot_be_read_back_from_a_bundle():
    characters = [chr(code) for code in range(0x4E00, 0x4E00 + 400)]
    guesses = [first + second for first in characters for second in characters]
    hits = np.isin(fingerprints(guesses), vocabulary_of(Bundle.open("zh")))
    words = {word for sentence in example_corpus().train for word in sentence.words}
    real = np.array([guess in words for guess in guesses])
    assert hits[real].all()
    assert hits.sum() > 5 * real.sum()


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
