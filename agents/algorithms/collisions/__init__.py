"""Algorithms for players who share their arms, and get nothing when they collide."""
