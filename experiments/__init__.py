"""Studies on real and simulated data; each module is one command."""
