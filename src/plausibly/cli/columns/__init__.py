"""Which columns of a table hold a model's outputs, the truth, groups, weights and scales."""
