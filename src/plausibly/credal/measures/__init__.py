"""What is computed from one set: integrals, uncertainty and decisions."""
