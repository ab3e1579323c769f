"""Internal: a benchmark's findings as files to publish."""
