"""Active learning: choosing which rows of a pool to label."""
