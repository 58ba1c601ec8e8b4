"""The hidden world: games, noise, natures, and what a team is told of them."""
