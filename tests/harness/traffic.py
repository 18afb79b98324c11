"""Simulated readers who go through the real picks, events and drain."""

from itertools import islice


def visit(node, readers, clicks, slot="top", **options):
    """One page view for each reader (None: anonymous). `clicks(reader, pick)` decides the click."""
    picks, readers = [], iter(readers)
    while batch := list(islice(readers, 400)):
        events = []
        for reader in batch:
            pick = node.pick(slot, **({"reader": reader} if reader else {}), **options)
            kind = "click" if clicks(reader, pick) else "view"
            article = pick["articles"][0]["id"]
            events.append({"type": kind, "token": pick["token"], "article": article})
            picks.append(pick)
        assert node.events(*events).json["accepted"] == len(events)
    node.sync()
    return picks


def call(node, method, path, body=None, status=200, **query):
    reply = node.cms(method, path, body, **query)
    assert reply.status == status, reply.body
    node.sync()
    return reply.json if reply.body else None


def draft(node, slot="top", **fields):
    if "preset" not in fields:
        two = [{"name": "control", "policy": "editorial"}, {"name": "b", "policy": "random"}]
        fields = {"name": "Trial", "buckets": two, **fields}
    return f"experiments/{call(node, 'POST', 'experiments', {'slot': slot, **fields}, 201)['id']}"


def running(node, slot="top", **fields):
    path = draft(node, slot, **fields)
    call(node, "POST", f"{path}/start")
    return path
