"""Internal: the catalogue, the Parquet store, targets and splits."""
