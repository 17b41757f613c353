"""What all of the package stands on: batches, the last axis, and checks of the input."""
