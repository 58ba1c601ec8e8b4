import shutil
from pathlib import Path

import pytest


@pytest.fixture
def zoo(here):
    """The zoo as a user's own file, in the working folder."""
    return Path(shutil.copy(Path(__file__).with_name("zoo.py"), here))
