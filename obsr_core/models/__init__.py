"""Internal: baselines, floors and stronger models. None is ever handed a test label."""
