"""From wakes to each of the four interfaces, and from their answers to standing orders."""
