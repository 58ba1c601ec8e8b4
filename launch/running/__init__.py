"""Plans an experiment's groups of trials, and plays them."""
