"""Finds a user's code, and packs it for the process that will run it."""
