"""The bundled experiments."""

from pathlib import Path


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).with_name("bundled").glob("*.toml"))}


def headline(path: Path) -> str:
    """The comment on a bundled experiment's first line."""
    return path.read_text("utf-8").partition("\n")[0].removeprefix("# ")
