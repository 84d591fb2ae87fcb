import numpy as np
import pytest

from weiseg.data.sentence import Sentence
from weiseg.data.tokens import Spans
from weiseg.evaluation import compare
from weiseg.model.vocabulary import fingerprints


def predicted(spaced):
    starts, ends = np.array(Sentence.from_words(spaced.split()).spans).T
    return Spans(np.array([0, len(starts)]), starts, ends, np.zeros(len(starts)), None)


def test_scores_worked_by_hand():
    gold = Sentence.from_words(["我", "喝", "雾芽", "拿铁"])
    scores = compare([gold], predicted("我 喝 雾 芽 拿铁"), fingerprints(["我", "喝"]))
    assert scores == pytest.approx((60, 75, 200 / 3, 50))


def test_words_beside_an_open_gap_are_not_scored():
    gold = Sentence.from_words(["我", "喝", "雾芽", "拿铁"])._replace(unknown=frozenset({3}))
    assert compare([gold], predicted("我 喝 雾 芽 拿铁"), fingerprints(["我", "喝", "拿铁"])) == (
        100,
        100,
        100,
        None,
    )


def test_text_gets_back_the_spaces_that_people_type():
    assert Sentence.from_words(["说", "good", "night", "给", "@小王", "听"]).text == "说good night给@小王 听"
