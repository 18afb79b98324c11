"""A small site whose stories have subjects, and readers who have read some of them."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from experiments.engine.relevance.features import FEATURES, Feature, Weights
from experiments.serving import snapshot
from experiments.texts import embedding
from newsroom.actions.articles import upsert_articles
from newsroom.actions.base import OPERATOR
from tests.harness.api import ORIGIN

SUBJECTS = {
    "football": "goal striker league keeper penalty coach stadium referee derby transfer",
    "markets": "shares bonds inflation traders currency profit merger dividend investors index",
    "cooking": "recipe garlic oven butter noodles pastry simmer herbs dinner sauce",
    "space": "rocket orbit telescope comet launch galaxy astronaut lunar probe planet",
}


def stories(each, seed=0):
    """Ids football0, markets0…, the newest first."""
    rng, now = random.Random(seed), datetime.now(UTC)
    return [
        {
            "id": f"{subject}{n}",
            "title": " ".join(rng.sample(words.split(), 4)),
            "url": f"{ORIGIN}/{subject}{n}",
            "published_at": now - timedelta(minutes=1 + n * len(SUBJECTS) + place),
        }
        for n in range(each)
        for place, (subject, words) in enumerate(SUBJECTS.items())
    ]


def publish(node, each=10):
    embedding._model.cache_clear()  # a test's keys are rolled back, and come again
    upsert_articles(OPERATOR, node.site, stories(each))
    embedding.update_now(node.site.pk)
    node.sync()


def read(api, reader, *articles):
    tokens = [api.visit(article=article, reader=reader).json["token"] for article in articles]
    api.events(*({"type": "read", "token": token, "seconds": 20} for token in tokens))


def visits(api, times, article, headers=None, **fields):
    reply = api.events(*[{"type": "visit", "article": article, **fields}] * times, headers=headers)
    assert reply.json["accepted"] == times, reply.body


def live(node):
    return snapshot.current.sites[node.site.pk]


def set_weights(node, **named):
    """Until the next `sync`, as if every bucket had learned these."""
    features = np.zeros(FEATURES)
    for name, weight in named.items():
        features[Feature[name.upper()]] = weight
    site = live(node)
    site.state = replace(site.state, weights=dict.fromkeys(site.state.weights, Weights(features)))
    site._samplers = type(site._samplers)(100)
