"""Internal: H3 on arrays. Cells are uint64 here; hex strings appear only at the edges."""
