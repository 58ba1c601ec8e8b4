"""`unspoken list` and `unspoken init`."""

import json
from pathlib import Path

import click

from unspoken.launch.cli import flags
from unspoken.launch.cli.output import command, say
from unspoken.launch.errors import InputError, suggest
from unspoken.launch.experiments.secrecy import fresh_seed

_STARTER = Path(__file__).with_name("starter")


@click.command("list")
def list_all() -> None:
    """Show the built-in algorithms and the bundled experiments."""
    from unspoken.agents.catalogue import BUILT_IN
    from unspoken.agents.runtime.traits import defaults
    from unspoken.launch.experiments.catalogue import bundled, headline
    from unspoken.launch.formatting import TextTable, aligned

    rows = []
    for name, code in BUILT_IN.items():
        with code.loaded() as kind:
            rows.append([name, kind.problem, kind.__doc__.partition("\n")[0]])
            params = [key if value is None else f"{key} = {json.dumps(value)}" for key, value in defaults(kind).items()]
        rows += [["", "", f"  {', '.join(params)}"]] * bool(params)
    say(aligned(TextTable(["algorithm", "problem", "what it does, and its parameters"], rows, 3)))
    say("\nAny team's params may also set sigma, epsilon and v, which changes its briefing.\n")
    say(
        aligned(
            TextTable(["experiment", "what it shows"], [[name, headline(path)] for name, path in bundled().items()], 2)
        )
    )


@click.command()
@click.argument("folder", metavar="[DIR]", type=flags.PATH, default=Path())
@click.option("--from", "algorithm", metavar="ALGORITHM", help="Start from a copy of this built-in's file.")
def init(folder: Path, algorithm: str | None) -> None:
    """Write a commented experiment and an agent to start from."""
    names = ("experiment.toml", "agent.py")
    experiment, agent = _copy_of(algorithm) if algorithm else ((_STARTER / name).read_text("utf-8") for name in names)
    if taken := [str(folder / name) for name in names if (folder / name).exists()]:
        raise InputError(f"{' and '.join(taken)} would be overwritten. Name another folder: unspoken init DIR")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in zip(names, (experiment.replace("SEED", fresh_seed()), agent), strict=True):
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}") from None
    say(f"Wrote {folder / names[0]} and {folder / names[1]}. Next: {command('run', folder / names[0])}")


def _copy_of(algorithm: str) -> tuple[str, str]:
    """An experiment that plays a copy of a built-in beside the original, and that copy."""
    import inspect

    from unspoken.agents.catalogue import BUILT_IN, built_in_named
    from unspoken.protocol.problems import COLLISION_PROBLEMS

    if (name := built_in_named(algorithm)) is None:
        raise InputError(f"--from: `{algorithm}` is not built in. {suggest(algorithm, BUILT_IN, 'algorithms')}")
    kind = BUILT_IN[name].load()
    template = "copy-collisions.toml" if kind.problem in COLLISION_PROBLEMS else "copy.toml"
    experiment = (_STARTER / template).read_text("utf-8").replace("CLASS", kind.__name__)
    return experiment.replace("BUILT-IN", name), Path(inspect.getfile(kind)).read_text("utf-8")
