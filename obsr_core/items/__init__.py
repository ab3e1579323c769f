"""Internal: what is predicted one by one. Each kind of item has a class, and code elsewhere asks the items."""
