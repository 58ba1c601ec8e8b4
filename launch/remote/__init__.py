"""Play across machines: the server's side, the seat's side, and their screens."""
