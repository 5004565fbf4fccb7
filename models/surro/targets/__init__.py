"""What can be learned: formulas, Python functions and tables."""
