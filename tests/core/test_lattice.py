"""The lattice against brute force over every path."""

from itertools import pairwise, product

import numpy as np
import pytest

from weiseg.model import lattice
from weiseg.model.lattice import LEGAL, B, E, M, S
from weiseg.text.gaps import CUT, FREE, JOIN


def paths(scores, gaps, transitions):
    for tags in product(range(4), repeat=len(gaps)):
        legal = tags[0] in (B, S) and all(LEGAL[pair] for pair in pairwise(tags))
        if legal and all(
            gap in (FREE, CUT if tag in (E, S) else JOIN) for tag, gap in zip(tags, gaps, strict=True)
        ):
            yield (
                tags,
                scores[range(len(tags)), tags].sum() + sum(transitions[pair] for pair in pairwise(tags)),
            )


@pytest.mark.parametrize("seed", range(25))
def test_viterbi_and_marginals_equal_brute_force(seed):
    random = np.random.default_rng(seed)
    bounds = np.r_[0, np.cumsum(random.permutation([0, 1, 3, 6]))].astype(np.int32)
    scores = random.normal(0, 3, (bounds[-1], 4)).astype(np.float32)
    transitions = random.normal(0, 1, (4, 4)).astype(np.float32)
    gaps = random.choice([FREE, FREE, FREE, CUT, JOIN], bounds[-1]).astype(np.uint8)
    gaps[bounds[1:] - 1] = CUT

    margins = lattice.cut_margins(scores, gaps, bounds, transitions)
    marginals = lattice.marginals(scores, gaps, bounds, transitions)

    for start, stop in pairwise(np.unique(bounds)):
        scored = dict(paths(scores[start:stop], gaps[start:stop], transitions))
        assert tuple(lattice.tags_of(margins[start:stop] > 0)) == max(scored, key=scored.get)
        expected = np.zeros((stop - start, 4))
        for tags, score in scored.items():
            expected[range(len(tags)), tags] += np.exp(np.float64(score))
        np.testing.assert_allclose(marginals[start:stop], expected / expected[0].sum(), atol=1e-5)


def test_a_constraint_holds_against_any_score():
    scores = np.array([[500, 0, 0, -500], [0, 0, 500, -500]], np.float32)
    arguments = scores, np.array([CUT, CUT], np.uint8), np.array([0, 2], np.int32), lattice.NO_TRANSITIONS
    assert (lattice.cut_margins(*arguments) > 0).all()
    assert lattice.marginals(*arguments).tolist() == [[0, 0, 0, 1]] * 2


def test_without_viterbi_each_unit_takes_its_own_best_tag():
    scores = np.array([[1, 0, 0, 0], [9, 0, 0, 5], [0, 0, 1, 0]], np.float32)
    gaps, bounds = np.array([FREE, FREE, CUT], np.uint8), np.array([0, 3], np.int32)
    assert (lattice.best_tags_alone(scores, gaps) > 0).tolist() == [False, False, True]
    assert (lattice.cut_margins(scores, gaps, bounds, lattice.NO_TRANSITIONS) > 0).tolist() == [
        True,
        False,
        True,
    ]


def test_a_partial_label_allows_the_tags_that_fit_it():
    allowed = lattice.allowed_tags(np.array([FREE, JOIN, CUT], np.uint8))
    assert [np.flatnonzero(row).tolist() for row in allowed] == [[B, S], [B, M], [E]]
