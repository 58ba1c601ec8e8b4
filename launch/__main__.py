"""`python -m unspoken.launch` is the `unspoken` command."""

from unspoken.launch.cli import main

main()
