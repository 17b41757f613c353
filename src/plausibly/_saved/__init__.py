"""Files that users keep: the one archive, and writing that is whole or not at all."""
