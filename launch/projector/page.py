"""The page as one file, which loads nothing from anywhere."""

import base64
import hashlib
from pathlib import Path

import jinja2

from unspoken.launch.projector.scene import Json

_FOLDER = Path(__file__).parent


def page(film: Json | None) -> str:
    """With a film it is a replay. Without one it asks its server."""
    template, style, script = ((_FOLDER / f"page.{kind}").read_text("utf-8") for kind in ("jinja", "css", "js"))
    style_hash, script_hash = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (style, script)
    )
    environment = jinja2.Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(template).render(
        film=film, style=style, script=script, style_hash=style_hash, script_hash=script_hash
    )
