"""Internal: downloads."""
