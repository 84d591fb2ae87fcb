import numpy as np
import pytest

from weiseg.selection import equations

SURE, TORN_ON_THE_BOUNDARY, TORN_ON_THE_LABEL, UNIFORM = (
    [0, 0, 0, 1],
    [0.5, 0, 0, 0.5],
    [0, 0, 0.5, 0.5],
    [0.25] * 4,
)
MARGINALS = np.array([SURE, TORN_ON_THE_BOUNDARY, TORN_ON_THE_LABEL, UNIFORM], np.float32)


def test_h_category_sees_only_the_boundary():
    assert equations.h_category(MARGINALS) == pytest.approx([0, 1, 0, 1], abs=0.002)


def test_h_label_sees_all_four_labels_and_also_ends_at_one():
    assert equations.h_label(MARGINALS) == pytest.approx([0, 0.5, 0.5, 1], abs=0.002)


def test_wba_confidence_is_low_where_the_model_is_torn():
    assert equations.wba_confidence(np.array([0, 0.3, 0.5, 0.9], np.float32)) == pytest.approx(
        [0.5, 0.2, 0, 0.4]
    )


def test_the_penalty_is_slight_below_lambda_and_steep_above():
    f = equations.diversity(np.array([0.0, 1, 5, 10]), 5)
    assert f == pytest.approx([0, -0.008, -1, -8])
    assert equations.phi(np.ones(4, np.float32), f, alpha=2, beta=0.5) == pytest.approx([2, 1.996, 1.5, -2])
