"""What runs an agent: from its interface to standing orders."""
