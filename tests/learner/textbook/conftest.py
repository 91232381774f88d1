from pathlib import Path

import pytest

from rulegen import Tree

EXAMPLES = Path(__file__).parents[3] / "examples"
FEDERERA, TENNIS = EXAMPLES / "federera.csv", EXAMPLES / "play-tennis.csv"


@pytest.fixture(scope="session")
def federera():
    return Tree.grow(FEDERERA)


@pytest.fixture(scope="session")
def tennis():
    return Tree.grow(TENNIS)
