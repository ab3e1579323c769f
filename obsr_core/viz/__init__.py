"""Internal: a table in, a map or chart out."""
