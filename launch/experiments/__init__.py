"""Experiment files: reading them, checking them, and turning them into games and teams."""
