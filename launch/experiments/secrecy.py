"""The seed fixes the hidden world, and a player can test a guess at it against its own `shared_seed`."""

import re
import secrets


def fresh_seed() -> str:
    return secrets.token_hex(16)


def is_guessable(seed: str) -> bool:
    """Only a long and varied run of digits, decimal or hexadecimal, is taken to have been drawn at random."""
    return not any(len(set(digits)) > 5 for digits in re.findall("[0-9a-f]{18,}", seed.lower().replace("-", "")))
