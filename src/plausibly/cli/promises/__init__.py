"""What the commands do with a threshold, a review queue, sets of labels or a screen."""
