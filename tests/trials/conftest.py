import random

import pytest


@pytest.fixture
def desk(node):
    """A node with three articles and no holdout."""
    node.put_articles(3)
    node.put_slot(holdout=0)
    node.sync()
    return node


@pytest.fixture
def rng():
    return random.Random(1)
