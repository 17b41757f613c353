"""What compares two sets: metrics over families of functions, and two-sample tests."""
