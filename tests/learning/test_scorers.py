"""What serving computes against what the training libraries compute."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pycrfsuite
import pytest
import torch

from weiseg.errors import WeisegError
from weiseg.model import lattice, lstm
from weiseg.model.crf import Crf
from weiseg.model.features import Tables, look_up
from weiseg.model.inputs import RowIndex, Rows, encode
from weiseg.model.lattice import SCORE_SCALE
from weiseg.model.votes import Votes, vote
from weiseg.model.windows import doubtful_windows
from weiseg.text.scan import Scanner
from weiseg_trainer.learning import crfsuite
from weiseg_trainer.learning.cache import Cache
from weiseg_trainer.learning.crf import write_problem
from weiseg_trainer.learning.export import check_export, export
from weiseg_trainer.learning.fit import TrainingData, fit, loss_of
from weiseg_trainer.learning.knowledge import Knowledge
from weiseg_trainer.learning.networks import BiLstm
from weiseg_trainer.learning.precision import Int8Linear
from weiseg_trainer.learning.recipe import PRESETS


def data_for(corpus, settings, cache_dir):
    knowledge = Knowledge(corpus, "zh", settings, Cache(cache_dir), lambda _: None)
    arrays = knowledge.tables()
    tables = Tables.from_arrays(arrays)
    return TrainingData(
        corpus.gold[:100], corpus.dev, Scanner(), tables, arrays["word_factors"], knowledge.pretrained()
    )


@pytest.mark.parametrize("bias", [True, False])
def test_an_int8_layer_is_close_to_its_original_whatever_shares_the_batch(bias):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(64, 32, bias), torch.randn(3, 9, 64)
    inputs[1] *= 1000
    inputs[2] = 0
    with torch.no_grad():
        together = Int8Linear(layer)(inputs)
        torch.testing.assert_close(together[::2], layer(inputs)[::2], atol=0.03, rtol=0)
        assert torch.equal(together[:1], Int8Linear(layer)(inputs[:1]))


def test_the_compiled_crf_gives_the_marginals_of_python_crfsuite(corpus, cache_dir, tmp_path):
    data = data_for(corpus, PRESETS["crf"], cache_dir)
    assert data.tables.pmi.any() and data.tables.antiword.any()
    keys = write_problem(data.gold, data.scanner, data.tables, tmp_path)
    crfsuite.train_in(tmp_path)
    crf = Crf({**keys, **np.load(tmp_path / crfsuite.WEIGHTS)}, data.tables)
    units = data.scanner([sentence.text for sentence in corpus.dev[:30]])
    features = look_up(units, data.tables)
    # python-crfsuite knows no illegal path, so the lattice runs here without constraints.
    steps = np.exp(crf.transitions.astype(np.float64))
    ours = lattice.forward_backward(np.exp(crf.scores(units, features)), units.bounds, steps, np.ones(4))

    tagger, rows = pycrfsuite.Tagger(), crf.templates.rows(units, features)
    tagger.open(str(tmp_path / crfsuite.MODEL))
    for start, stop in pairwise(units.bounds):
        tagger.set([[str(row) for row in unit if row] for unit in rows[start:stop]])
        theirs = [[tagger.marginal(str(tag), place) for tag in range(4)] for place in range(stop - start)]
        np.testing.assert_allclose(ours[start:stop], theirs, atol=1e-4)


@pytest.mark.parametrize("preset", ["default", "fast", "accurate", "zheng2017", "zhang2018"])
def test_folded_rows_and_onnx_runtime_give_the_scores_of_torch(corpus, cache_dir, preset):
    settings = replace(PRESETS[preset], epochs=1)
    data = data_for(corpus, settings, cache_dir)
    tagger = fit(data, settings, 0, lambda _: None)
    units = data.scanner(["好", "", *(sentence.text for sentence in corpus.dev)])
    features = look_up(units, data.tables)
    expected = tagger.scores(tagger.inputs.encode(units, features), units) * SCORE_SCALE
    assert expected.std() > 0.3
    arrays = tagger.inputs.folded()
    index = RowIndex.of(arrays["single_keys"], arrays["pair_keys"], len(arrays["numbers"]))
    rows, encoded = Rows.of(arrays, arrays, data.tables), encode(index, data.tables, units, features)
    if preset == "fast":
        served = vote(Votes.of(rows, tagger.body.output.weight.detach().numpy()), encoded, units.bounds)
    else:
        served, network = (
            np.zeros_like(expected),
            lstm.Lstm(export(tagger.body, settings.width), settings.width),
        )
        windows = doubtful_windows(np.zeros(len(served), np.float32), units.bounds, np.inf)
        lstm.mix(served, network.run(*lstm.embed(rows, encoded, windows)), windows, 1.0)
    np.testing.assert_allclose(served, expected, atol=0.05)


def test_the_check_refuses_a_graph_that_differs_from_torch():
    settings = PRESETS["default"]
    with pytest.raises(WeisegError, match="differs from torch"):
        check_export(export(BiLstm(settings), settings.width), BiLstm(settings), settings.width)


@pytest.mark.parametrize(
    ("target", "loss"),
    [
        ([1, 0, 0, 0], -np.log(0.1)),
        ([1, 0, 0, 1], -np.log(0.5)),
        ([1, 1, 1, 1], 0),
        ([0.5, 0, 0, 0.5], -np.log(0.2)),
    ],
)
def test_the_loss_of_full_partial_and_soft_labels(target, loss):
    scores = torch.tensor([[0.1, 0.2, 0.3, 0.4]]).log()
    assert float(loss_of(scores, torch.tensor([target], dtype=torch.float32))) == pytest.approx(
        loss, abs=1e-6
    )
