"""Learning from few evaluations: Gaussian processes choose the points, and then teach a network."""
