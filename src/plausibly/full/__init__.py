"""Full conformal prediction: every row both trains and calibrates.

`p_values` and `Refit` take any score or estimator. The other models give the same p-values for
their own scores with no grid and no refit. The models load scikit-learn when first named.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
