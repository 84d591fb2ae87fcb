import numpy as np
import pytest

from weiseg.kernels.keytable import MAX_VALUE, find_all, key_table


@pytest.mark.parametrize("count", [0, 1, 3, 4, 8, 9, 5000])
@pytest.mark.parametrize("crowd_at", [None, 0, MAX_VALUE])
def test_a_table_agrees_with_a_dict(count, crowd_at):
    """A key's low bits choose its bucket, so equal ones overflow it, and past the last come round."""
    keys = np.random.default_rng(count).integers(1 << 30, 1 << 64, 2 * count + 20, np.uint64)
    if crowd_at is not None:
        keys = keys >> 24 << 24 | crowd_at
    stored = np.r_[keys[:count], keys[: count // 3]]
    expected = {key: place for place, key in enumerate(stored.tolist(), 1)}
    assert find_all(key_table(stored), keys).tolist() == [expected.get(key, 0) for key in keys.tolist()]
