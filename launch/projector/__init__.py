"""The page that shows a game to a room: live for `serve --web`, and as a replay for `watch`."""
