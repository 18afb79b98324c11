"""Editors who act at the same moment, on a real server's several workers."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from tests.harness.api import eventually

RACERS = 6
PINS = "slots/top/pins"


def race(call):
    start = Barrier(RACERS)

    def run(n):
        start.wait()
        return call(n)

    with ThreadPoolExecutor(RACERS) as threads:
        return list(threads.map(run, range(RACERS)))


def one_winner(replies, status):
    assert sorted(reply.status for reply in replies) == [status] + [409] * (RACERS - 1)
    return next(reply.json for reply in replies if reply.status == status)


def undoable(server):
    return [row for row in server.cms("GET", "audit").json["results"] if row["can_undo"]]


def everyone_gets(server, check):
    eventually(lambda: all(race(lambda _: check(server.shown()))))


def test_pins_withdrawals_and_undo(server):
    ids = server.put_articles(RACERS + 1)
    server.put_slot(policy="latest", holdout=0)
    first = server.cms("POST", PINS, {"article": ids[-1]}).json

    # All agree to end the first pin. Only one does, and the rest are asked about the new one.
    token = server.cms("POST", PINS, {"article": "a0"}, confirm="").json["confirm"]
    replies = race(lambda n: server.cms("POST", PINS, {"article": ids[n]}, confirm=token))
    winner = one_winner(replies, 201)
    assert server.cms("GET", PINS).json["results"] == [winner]
    everyone_gets(server, lambda shown: shown == [winner["article"]])

    (entry,) = undoable(server)
    one_winner(race(lambda _: server.cms("POST", f"audit/{entry['id']}/undo")), 200)
    assert server.cms("GET", PINS).json["results"] == [first]
    everyone_gets(server, lambda shown: shown == [first["article"]])

    story = f"articles/{first['article']}"
    assert {reply.status for reply in race(lambda _: server.cms("DELETE", story))} == {204}
    withdrawal, _ = undoable(server)
    everyone_gets(server, lambda shown: shown == ["a0"])

    # However these interleave, the last word is a withdrawal, which the old entry cannot undo.
    def undo_or_withdraw_anew(n):
        if n:
            return server.cms("POST", f"audit/{withdrawal['id']}/undo")
        server.cms("POST", f"{story}/restore")
        return server.cms("DELETE", story)

    assert {reply.status for reply in race(undo_or_withdraw_anew)} <= {200, 204, 409}
    assert [row["verb"] for row in undoable(server)] == ["withdraw", "pin"]
    assert server.cms("GET", PINS).json["results"][0]["why_not"] == "The story is withdrawn."
    everyone_gets(server, lambda shown: shown == ["a0"])
