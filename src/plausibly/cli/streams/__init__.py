"""What the commands that keep a state from run to run read and remember."""
