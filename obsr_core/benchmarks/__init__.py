"""Internal: many embeddings on many datasets, from a recipe to verdicts."""
