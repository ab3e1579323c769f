"""Internal: OpenStreetMap features and their counts per cell."""
