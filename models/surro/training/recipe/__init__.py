"""Training by the `network`, `optimizer` and `sampling` options. `manual.learn` is the way in."""
