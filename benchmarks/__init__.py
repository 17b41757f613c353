"""Speed and memory targets, as ratios to a peer timed in the same run."""
