"""The live screens of `serve` and `play`."""
