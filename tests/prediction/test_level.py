from fractions import Fraction

import numpy as np

from plausibly._inputs.numbers import exceeds
from plausibly.prediction.level import allowed_misses, rows_needed


def test_the_rank_rule_equals_exact_arithmetic():
    n = np.arange(1, 3000)
    for percent in range(1, 100):
        exact = percent * (n + 1) // 100
        for alpha in (percent / 100, 1 - (100 - percent) / 100):
            np.testing.assert_array_equal(allowed_misses(n, alpha), exact)
            for dtype in (np.float64, np.float32):
                assert not exceeds((exact / (n + 1)).astype(dtype), alpha).any()
                assert exceeds(((exact + 1) / (n + 1)).astype(dtype), alpha).all()
        assert Fraction(1, rows_needed(percent / 100) + 1) <= Fraction(percent, 100)
        assert Fraction(1, rows_needed(percent / 100)) > Fraction(percent, 100)
