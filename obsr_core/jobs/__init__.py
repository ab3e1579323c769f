"""Internal: background work and progress."""
