"""The player process: its sandbox, the loading of an agent, and its side of the protocol."""
