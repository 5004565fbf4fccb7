"""From a target to a trained model. `fit` is the way in, and docs/architecture.md has the map."""
