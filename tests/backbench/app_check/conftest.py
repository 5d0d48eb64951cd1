from contextlib import closing

import pytest

from backbench.app_check.checker import Checker


@pytest.fixture(scope="module")
def checker():
    """One browser for all of a file's tests."""
    with closing(Checker("bubblewrap")) as started:
        yield started
