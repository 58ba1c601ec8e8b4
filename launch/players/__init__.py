"""Starting players and supervising them. No agent code runs here, except under `--in-process`."""
