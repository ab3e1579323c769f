"""Internal: cells in, vectors out."""
