"""What every layer needs from arrays: checks, libraries, chunks, threads and compiled loops."""
