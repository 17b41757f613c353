"""Arguments whose rows a model will take by position, and as they stand."""

import numpy as np

from plausibly._inputs.errors import InputError, Row
from plausibly._inputs.index import index_of, require_same_order


def require_paired(**arguments: object) -> None:
    """Refuse pandas arguments that have the same rows in different orders."""
    indexed = {name: values for name, values in arguments.items() if index_of(values) is not None}
    while indexed:
        name = next(iter(indexed))
        require_same_order(index_of(indexed.pop(name)), name, **indexed)


def require_unmasked(**arguments: object) -> None:
    """Refuse a masked entry, whose hidden value a model would use."""
    for name, values in arguments.items():
        if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
            row = int(np.argwhere(np.atleast_1d(values.mask))[0, 0])
            raise InputError(Row(row, name), " is masked. Fill it in or drop the row.")


def check_rows(**arguments: object) -> None:
    """`require_paired` and `require_unmasked`, as training needs."""
    require_paired(**arguments)
    require_unmasked(**arguments)
