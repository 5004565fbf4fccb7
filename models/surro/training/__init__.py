"""From a target to a trained model: samples, scaling, optimiser, error report."""
