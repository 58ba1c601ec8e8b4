"""`unspoken list` and `unspoken init`."""

import json
from pathlib import Path

import click

from unspoken.launch.cli import options
from unspoken.launch.cli.output import command, say
from unspoken.launch.errors import InputError
from unspoken.launch.experiments.secrecy import fresh_seed

_STARTER = Path(__file__).with_name("starter")


@click.command("list")
def list_all() -> None:
    """Show the built-in algorithms and the bundled experiments."""
    from unspoken.agents.catalogue import BUILT_IN
    from unspoken.agents.traits import defaults
    from unspoken.launch.experiments.catalogue import bundled, headline
    from unspoken.launch.reporting.summary import Table, aligned

    rows = []
    for name, code in BUILT_IN.items():
        with code.loaded() as kind:
            rows.append([name, kind.problem, kind.__doc__.partition("\n")[0]])
            params = [key if value is None else f"{key} = {json.dumps(value)}" for key, value in defaults(kind).items()]
        rows += [["", "", f"  {', '.join(params)}"]] * bool(params)
    say(aligned(Table(["algorithm", "problem", "what it does, and its parameters"], rows, 3)))
    say("\nAny team's params may also set sigma, epsilon and v, which changes its briefing.\n")
    say(
        aligned(Table(["experiment", "what it shows"], [[name, headline(path)] for name, path in bundled().items()], 2))
    )


@click.command()
@click.argument("folder", metavar="[DIR]", type=options.PATH, default=Path())
def init(folder: Path) -> None:
    """Write a commented experiment and an agent to start from."""
    names = ("experiment.toml", "agent.py")
    if taken := [str(folder / name) for name in names if (folder / name).exists()]:
        raise InputError(f"{' and '.join(taken)} would be overwritten. Name another folder: unspoken init DIR")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            (folder / name).write_bytes((_STARTER / name).read_bytes().replace(b"SEED", fresh_seed().encode()))
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}") from None
    say(f"Wrote {folder / names[0]} and {folder / names[1]}. Next: {command('run', folder / names[0])}")
