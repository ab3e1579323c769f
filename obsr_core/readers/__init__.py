"""Internal: users' files to canonical tables."""
