"""The files that `unspoken init` writes."""
