"""Viterbi and forward-backward over B, M, E and S, constrained by the marks on the gaps.

`scores[i]` are the four scores of unit i, `gaps[i]` marks the gap after it, and
`transitions[a, b]` is the score of tag b after tag a. Text t owns the units from `bounds[t]` to
`bounds[t + 1]`.
"""

import numpy as np

from weiseg.kernels.arrays import Bools, Bytes, Doubles, Floats, Ints
from weiseg.kernels.compiling import inner, kernel
from weiseg.text.gaps import CUT, JOIN

B, M, E, S = range(4)
TAGS = "BMES"
SCORE_SCALE = 0.5
"""Both units beside a gap vote on it, so a network's scores are halved to keep the marginals calibrated."""
NO_TRANSITIONS = np.zeros((4, 4), np.float32)
LEGAL = np.array([[0, 1, 1, 0], [0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 0, 1]], np.bool_)

_LEGAL_STEPS = LEGAL.astype(np.float64)
_NEVER = np.float32(-1e30)
_ZERO = np.float32(0)
_Four = tuple[np.float32, np.float32, np.float32, np.float32]


@inner
def _constrained(scores: Floats, unit: int, gap: int) -> _Four:
    """A unit's scores, less the tags that the gap after it forbids."""
    join, cut = (_NEVER if gap == CUT else _ZERO), (_NEVER if gap == JOIN else _ZERO)
    return scores[unit, B] + join, scores[unit, M] + join, scores[unit, E] + cut, scores[unit, S] + cut


@inner
def _less_best(b: np.float32, m: np.float32, e: np.float32, s: np.float32) -> _Four:
    """Doing this now and then keeps float32 exact enough over a text of any length."""
    best = max(max(b, m), max(e, s))
    return b - best, m - best, e - best, s - best


@kernel
def cut_margins(scores: Floats, gaps: Bytes, bounds: Ints, transitions: Floats) -> Floats:
    """Viterbi, run from both ends: how much the best path that cuts each gap beats the best that does not.

    The best path cuts where the margin is positive, and the margin's size says how sure it is.
    """
    for weight in transitions.flat:
        if weight:
            return _viterbi(scores, gaps, bounds, transitions)
    # Given as a constant, the zeros of a network are compiled away, and half of the work with them.
    return _viterbi(scores, gaps, bounds, NO_TRANSITIONS)


@inner
def _viterbi(scores: Floats, gaps: Bytes, bounds: Ints, t: Floats) -> Floats:
    forward = np.empty_like(scores)
    margins = np.empty(len(gaps), np.float32)
    for text in range(len(bounds) - 1):
        b, m, e, s = _ZERO, _NEVER, _NEVER, _ZERO
        # Unsigned, so that indexing does not test for wrapping.
        first, stop = np.uint32(bounds[text]), np.uint32(bounds[text + 1])
        for unit in range(first, stop):
            own = _constrained(scores, unit, gaps[unit])
            b, m, e, s = b + own[B], m + own[M], e + own[E], s + own[S]
            if (unit - first) & 7 == 7:
                b, m, e, s = _less_best(b, m, e, s)
            forward[unit, B], forward[unit, M], forward[unit, E], forward[unit, S] = b, m, e, s
            b, m, e, s = (
                max(e + t[E, B], s + t[S, B]),
                max(b + t[B, M], m + t[M, M]),
                max(b + t[B, E], m + t[M, E]),
                max(e + t[E, S], s + t[S, S]),
            )
        b = m = e = s = _ZERO
        for back in range(first, stop):
            unit = np.uint32(first + stop - 1 - back)  # type: ignore[assignment]
            cut = max(forward[unit, E] + e, forward[unit, S] + s)
            margins[unit] = cut - max(forward[unit, B] + b, forward[unit, M] + m)
            own = _constrained(scores, unit, gaps[unit])
            b, m, e, s = b + own[B], m + own[M], e + own[E], s + own[S]
            if (unit - first) & 7 == 7:
                b, m, e, s = _less_best(b, m, e, s)
            b, m, e, s = (
                max(m + t[B, M], e + t[B, E]),
                max(m + t[M, M], e + t[M, E]),
                max(b + t[E, B], s + t[E, S]),
                max(b + t[S, B], s + t[S, S]),
            )
    return margins


@kernel
def best_tags_alone(scores: Floats, gaps: Bytes) -> Floats:
    """Margins without Viterbi: each unit takes its own best tag, whatever its neighbours take."""
    margins = np.empty(len(gaps), np.float32)
    for unit in range(len(gaps)):
        b, m, e, s = _constrained(scores, unit, gaps[unit])
        margins[unit] = max(e, s) - max(b, m)
    return margins


def marginals(scores: Floats, gaps: Bytes, bounds: Ints, transitions: Floats) -> Floats:
    """P(tag) for each unit, over the paths that are legal and respect the gaps."""
    potentials = _relative(scores, gaps)
    np.exp(potentials, out=potentials)  # NumPy's exp is vectorised, numba's is not
    steps = (
        _LEGAL_STEPS
        if transitions is NO_TRANSITIONS
        else _LEGAL_STEPS * np.exp(transitions, dtype=np.float64)
    )
    return forward_backward(potentials, bounds, steps, _LEGAL_STEPS[S])


@kernel
def _relative(scores: Floats, gaps: Bytes) -> Floats:
    """Scores less each unit's best. An allowed tag is kept from underflowing, so a path always exists."""
    relative = np.empty_like(scores)
    for unit in range(len(gaps)):
        own = _constrained(scores, unit, gaps[unit])
        best = max(max(own[B], own[M]), max(own[E], own[S]))
        for tag in range(4):
            relative[unit, tag] = max(own[tag] - best, np.float32(-60)) if own[tag] > _NEVER / 2 else -np.inf
    return relative


@kernel
def forward_backward(potentials: Floats, bounds: Ints, steps: Doubles, first: Doubles) -> Floats:
    """Marginals of a chain, from the exponentials of its unit, transition and first-tag scores."""
    result = np.empty_like(potentials)
    forward = np.empty((len(potentials), 4))
    p, t = potentials, steps
    for text in range(len(bounds) - 1):
        b, m, e, s = first[B], first[M], first[E], first[S]
        for unit in range(bounds[text], bounds[text + 1]):
            b, m, e, s = b * p[unit, B], m * p[unit, M], e * p[unit, E], s * p[unit, S]
            scale = 1 / (b + m + e + s)
            forward[unit, B], forward[unit, M], forward[unit, E], forward[unit, S] = b, m, e, s
            b, m, e, s = (
                (b * t[B, B] + m * t[M, B] + e * t[E, B] + s * t[S, B]) * scale,
                (b * t[B, M] + m * t[M, M] + e * t[E, M] + s * t[S, M]) * scale,
                (b * t[B, E] + m * t[M, E] + e * t[E, E] + s * t[S, E]) * scale,
                (b * t[B, S] + m * t[M, S] + e * t[E, S] + s * t[S, S]) * scale,
            )
        b = m = e = s = 1.0
        for unit in range(bounds[text + 1] - 1, bounds[text] - 1, -1):
            both = forward[unit, B] * b, forward[unit, M] * m, forward[unit, E] * e, forward[unit, S] * s
            scale = 1 / (both[B] + both[M] + both[E] + both[S])
            for tag in range(4):
                result[unit, tag] = both[tag] * scale
            b, m, e, s = b * p[unit, B], m * p[unit, M], e * p[unit, E], s * p[unit, S]
            scale = 1 / (b + m + e + s)
            b, m, e, s = (
                (b * t[B, B] + m * t[B, M] + e * t[B, E] + s * t[B, S]) * scale,
                (b * t[M, B] + m * t[M, M] + e * t[M, E] + s * t[M, S]) * scale,
                (b * t[E, B] + m * t[E, M] + e * t[E, E] + s * t[E, S]) * scale,
                (b * t[S, B] + m * t[S, M] + e * t[S, E] + s * t[S, S]) * scale,
            )
    return result


def tags_of(cuts: Bools) -> Bytes:
    """The tag of each unit, from whether a word ends after it. Every text must end with a cut."""
    starts_word = np.roll(cuts, 1)
    return np.where(cuts, np.where(starts_word, S, E), np.where(starts_word, B, M)).astype(np.uint8)


def allowed_tags(gaps: Bytes) -> Bools:
    """For each unit, the tags that agree with the gaps on both of its sides."""
    before = np.roll(gaps, 1)[:, None] != np.array([JOIN, CUT, CUT, JOIN])
    allowed: Bools = before & (gaps[:, None] != np.array([CUT, CUT, JOIN, JOIN]))
    return allowed
