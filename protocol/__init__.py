"""What crosses the wire between the environment and a player."""
