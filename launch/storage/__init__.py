"""The results folder: writing it so that nothing is lost, and reading it back."""
