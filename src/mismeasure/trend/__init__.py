"""The Bayesian sandwich: the best linear approximation to a mean that need not be linear."""
