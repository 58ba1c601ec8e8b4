"""Replays players alone against a run's record, to verify it or to trace it."""
