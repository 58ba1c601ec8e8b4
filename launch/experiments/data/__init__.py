"""Rewards from the rows of a CSV file."""
