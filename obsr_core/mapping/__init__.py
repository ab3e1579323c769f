"""Internal: a run's model on a whole area, with how sure it is and why."""
