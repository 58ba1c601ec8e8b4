"""Algorithms for heavy-tailed rewards, and their baselines for light tails."""
