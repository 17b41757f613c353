"""What every layer needs from arrays: libraries, chunks, threads and compiled loops."""
