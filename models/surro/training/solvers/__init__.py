"""Numerical algorithms, which know nothing of goals or of where their points come from."""
