"""Other segmenters, on one thread. A `…_batch` is a function from a list of texts to lists of words."""

import logging
from itertools import accumulate

import jieba
import numpy as np
import rjieba

from benchmarks.common import BUILD
from weiseg.data.tokens import Spans
from weiseg.evaluation import compare

PKUSEG_MODEL = BUILD / "pkuseg" / "default"


def one_by_one(cut):
    return lambda texts: [cut(text) for text in texts]


def jieba_batch():
    jieba.setLogLevel(logging.ERROR)
    jieba.initialize()
    return one_by_one(jieba.lcut)


def rjieba_batch():
    return one_by_one(rjieba.cut)


def pkuseg_batch():
    """pkuseg's shipped model, run by the maintained fork of its code."""
    import spacy_pkuseg

    return one_by_one(spacy_pkuseg.pkuseg(str(PKUSEG_MODEL)).cut)


def ltp(gold_folder):
    """LTP's perceptron. Its package holds no model, so it is trained on this gold data."""
    from ltp_extension.perceptron import Algorithm, CWSModel, CWSTrainer

    path = BUILD / "ltp-best-epoch.bin"
    if not path.exists():
        trainer = CWSTrainer()
        trainer.epoch, trainer.algorithm, trainer.compress = 30, Algorithm("AP", 1), False
        trainer.load_train_data(str(gold_folder / "train.txt"))
        trainer.load_eval_data(str(gold_folder / "dev.txt"))  # without a dev set it keeps its first epoch
        trainer.train().save(str(path))
    return CWSModel.load(str(path))


def f1(cut_batch, gold):
    """Scores lists of words with the code that scores ours."""
    found = []
    for sentence, words in zip(gold, cut_batch([sentence.text for sentence in gold]), strict=True):
        end, spans = 0, []
        for word in " ".join(words).split():
            end = sentence.text.index(word, end) + len(word)
            spans.append((end - len(word), end))
        found.append(spans)
    starts, ends = np.concatenate(found).T
    bounds = np.array([0, *accumulate(map(len, found))])
    return compare(gold, Spans(bounds, starts, ends, np.zeros(len(starts)), None), np.zeros(0, np.uint64)).f1
