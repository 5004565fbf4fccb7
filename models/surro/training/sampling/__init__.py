"""Where to evaluate a function."""
