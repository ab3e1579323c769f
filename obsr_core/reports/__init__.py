"""Internal: tables in every format, and a benchmark's findings as files to publish."""
