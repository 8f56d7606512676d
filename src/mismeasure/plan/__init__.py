"""A bound model becomes the scaled equations, priors and moves that the engine runs."""
