"""Internal: run settings, the one pipeline, the run store and sweeps."""
