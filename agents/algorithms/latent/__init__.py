"""Algorithms for states that fall into latent clusters."""
