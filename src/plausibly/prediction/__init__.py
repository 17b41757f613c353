"""The two result types that every method ends in, and the rank rule for alpha."""
