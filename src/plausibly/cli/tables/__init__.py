"""Tables as people save them: reading in batches that know their lines, and writing whole files."""
