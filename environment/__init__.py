"""The hidden world: means, noise, nature, the rules of the game and the server."""
