"""Learning from rows that may be few, noisy or wrong. `learning` is the way in."""
