"""One table model, in `table`, and a writer for each format."""
