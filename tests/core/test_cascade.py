"""The LSTM reads only around doubtful gaps."""

import numpy as np
import pytest

from weiseg import Segmenter
from weiseg.evaluation import evaluate
from weiseg.model import windows
from weiseg_trainer.learning.example import example_corpus


@pytest.fixture(scope="module")
def test_set():
    return example_corpus().test


@pytest.mark.parametrize("seed", range(20))
def test_windows_keep_the_units_beside_each_doubt_once_and_stay_inside_their_text(seed):
    random = np.random.default_rng(seed)
    bounds = np.r_[0, np.cumsum(random.choice([0, 1, 2, 9, 40, 700], 8))].astype(np.int32)
    margins = random.choice([0.5, -0.5, 9], bounds[-1], p=[seed / 40, seed / 40, 1 - seed / 20]).astype("f")
    text_of = np.repeat(np.arange(8), np.diff(bounds))

    found = windows.doubtful_windows(margins, bounds, 1.0)

    times_kept = np.zeros(len(margins), int)
    for first, length, kept, kept_end in found:
        assert first <= kept < kept_end <= first + length <= first + windows.MAX_STEPS
        assert text_of[first] == text_of[first + length - 1]
        times_kept[kept:kept_end] += 1
    doubts = np.flatnonzero(margins < 1)
    for unit, times in enumerate(times_kept):
        distances = np.abs(doubts[text_of[doubts] == text_of[unit]] + 0.5 - unit)
        nearest = distances.min(initial=99)
        assert (nearest < windows.KEPT_BESIDE_DOUBT) <= times <= (nearest < windows.READ_BESIDE_DOUBT)
    assert found[:, windows.LENGTH].tolist() == sorted(found[:, windows.LENGTH], reverse=True)


def test_a_small_share_of_the_text_gives_the_f1_of_all_of_it(zh, test_set):
    texts, everywhere = [sentence.text for sentence in test_set], zh.with_options(lstm_everywhere=True)
    some, whole = zh.spans(texts), everywhere.spans(texts)
    assert 0 < some.lstm_units < 0.2 * some.unit_count
    assert whole.lstm_units == whole.unit_count == len(zh.scan(texts).gaps)
    assert evaluate(zh, test_set).f1 > evaluate(everywhere, test_set).f1 - 0.1


def test_a_text_with_no_doubt_never_calls_onnx_runtime():
    segmenter = Segmenter.load()
    segmenter._model.lstm._session = None
    assert (
        [segmenter.cut("我们，今天。")]
        == segmenter.cut_batch(["我们，今天。"])
        == [["我们", "，", "今天", "。"]]
    )
    with pytest.raises(AttributeError):
        segmenter.with_options(lstm_everywhere=True).cut("我们，今天。")


def test_the_probability_of_a_cut_is_calibrated(zh, test_set):
    units, marginals = zh.analyse([sentence.text for sentence in test_set], "network")
    owners = np.repeat(np.arange(len(test_set)), np.diff(units.bounds))
    word_ends = {(number, end) for number, sentence in enumerate(test_set) for _, end in sentence.spans}
    is_cut = np.array([gap in word_ends for gap in zip(owners.tolist(), units.ends.tolist(), strict=True)])
    believed = marginals[:, 2:].sum(axis=1)
    for low, high in ((0.02, 0.2), (0.2, 0.8), (0.8, 0.98)):
        chosen = (low < believed) & (believed <= high)
        assert is_cut[chosen].mean() == pytest.approx(believed[chosen].mean(), abs=0.08)
