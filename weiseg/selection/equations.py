"""The equations of Zhang et al. 2018, section 4.2. `marginals` has a row a unit: P of B, M, E and S."""

import numpy as np

from weiseg.kernels.arrays import Doubles, Floats

GAMMA = np.float32(0.0001)


def p_boundary(marginals: Floats) -> Floats:
    """P_Y = P_E + P_S. P_N is the rest."""
    p_yes: Floats = np.minimum(marginals[:, 2] + marginals[:, 3], 1)
    return p_yes


def wba_confidence(p_yes: Floats) -> Floats:
    """Eq. 1, the word boundary annotation of Li et al. Low means informative."""
    return np.maximum(p_yes, 1 - p_yes) - np.float32(0.5)


def h_category(marginals: Floats) -> Floats:
    """Eq. 10: the entropy of boundary against no boundary, in bits."""
    return h_binary(p_boundary(marginals))


def h_binary(p_yes: Floats) -> Floats:
    return _bits(p_yes) + _bits(1 - p_yes)


def h_label(marginals: Floats) -> Floats:
    """Eq. 11: the entropy of the four labels, to base 4."""
    b, m, e, s = _bits(marginals).T
    entropies: Floats = (b + m + e + s) / 2
    return entropies


def diversity(counts: Doubles, repeat_limit: float) -> Doubles:
    """Eq. 12: F(c) = −(d^t(c) / λ)³."""
    ratio = counts / repeat_limit
    return -ratio * ratio * ratio


def phi(h: Floats, f: Doubles, alpha: float, beta: float) -> Doubles:
    """Eq. 13: the annotation value of a character."""
    return alpha * h.astype(np.float64) + beta * f


def _bits(p: Floats) -> Floats:
    smoothed = p + GAMMA
    bits: Floats = -smoothed * np.log2(smoothed)
    return bits
