"""What someone with only the public key can learn and do."""

import base64
import logging
import struct
import time
import uuid

import pytest
import time_machine

from experiments.analytics.installation import check_installation
from experiments.core.served import Served, Shown
from experiments.serving import snapshot
from newsroom.logs import JsonFormatter
from tests.harness.api import ORIGIN, later


def history(node, reader):
    node.sync()
    return [read["article"] for read in node.cms("GET", f"readers/{reader}").json["history"]]


def read(node, article, **query):
    visit = node.visit(article=article, **query).json
    assert node.events({"type": "read", "seconds": 30, **visit}).json["accepted"] == 1
    return visit.get("reader_ignored")


@pytest.fixture
def hidden(desk):
    desk.put_article("embargoed", published_at=later(hours=1))
    desk.put_article("withdrawn")
    desk.cms("DELETE", "articles/withdrawn")
    desk.sync()
    return ["embargoed", "withdrawn"]


def test_a_hidden_articles_address_looks_unknown(desk, hidden):
    unknown = desk.visit(url=f"{ORIGIN}/nothing")
    assert unknown.status == 404
    for article in hidden:
        assert desk.visit(url=f"{ORIGIN}/{article}") == unknown
    with time_machine.travel(time.time() + 3601):
        assert desk.visit(url=f"{ORIGIN}/embargoed").json["article"] == "embargoed"


def test_a_hidden_article_does_not_mask_a_public_one_at_its_address(desk):
    desk.put_article("next-version", url=f"{ORIGIN}/a0", published_at=later(hours=1))
    desk.sync()
    assert desk.visit(url=f"{ORIGIN}/a0").json["article"] == "a0"


def test_a_hidden_articles_id_gets_the_visit_that_any_id_gets(desk, hidden):
    replies = [desk.visit(article=article) for article in (*hidden, "not-known")]
    assert len({(reply.status, len(reply.body)) for reply in replies}) == 1


def test_picks_say_of_an_offered_hidden_id_only_that_its_card_must_go(desk, hidden):
    replies = set()
    for article in hidden:
        pick = desk.pick(candidates=article)
        assert (pick["withdrawn"], pick["unknown"], pick["articles"]) == ([article], [], [])
        replies.add((*pick, len(pick["token"])))
    assert len(replies) == 1


def test_a_token_cannot_be_read(desk):
    reader = struct.pack("<q", desk.site.reader_hash("sub-1002"))
    for reply in (desk.pick(reader="sub-1002"), desk.visit(article="a0", reader="sub-1002").json):
        raw = base64.urlsafe_b64decode(reply["token"] + "==")
        assert reader not in raw
        assert b'[["a' not in raw
    # No stretch of two tokens is alike, by which to link them.
    first, second = (desk.pick(reader="sub-1002")["token"] for _ in range(2))
    assert not any(first[n : n + 8] in second for n in range(len(first) - 7))


def test_a_tokens_length_does_not_show_a_segment(desk, monkeypatch):
    desk.put_slot(policy="latest")
    desk.sync()
    lengths = {len(desk.pick()["token"])}
    for segment in (0, 7, 255):
        monkeypatch.setattr(snapshot.SiteSnapshot, "segment", lambda *args, n=segment: n)
        lengths.add(len(desk.pick(reader="sub-1002")["token"]))
    assert len(lengths) == 1


@pytest.mark.once
@pytest.mark.parametrize("variant", [0, 2**31])
@pytest.mark.parametrize("positions", [0, 1, 30])
def test_nor_anything_else_that_was_served(variant, positions):
    def length(number, segment, propensity, mask):
        shown = [Shown('é"', propensity, 9, variant, propensity)] * positions
        return len(Served(number, number, segment, segment, 3, 2**48, shown, mask).dump())

    assert length(1, 0, 1.0, "0") == length(2**31, 255, 0.00001234, "f" * 50)


def test_logs_hide_tokens(desk):
    pick = desk.pick()
    for token in (pick["token"], pick["ref"]):
        assert token[20:40] not in JsonFormatter().format(logging.makeLogRecord({"msg": token}))


def test_a_guessable_id_is_anonymous_until_the_site_signs_it(desk):
    assert read(desk, "a0", reader="sub-1002", signature="") == "guessable"
    for wrong in (desk.sign("sub-1003"), desk.another_site().sign("sub-1002"), "é"):
        assert read(desk, "a0", reader="sub-1002", signature=wrong) == "bad_signature"
    reply = desk.picks(reader="sub-1002", signature="").json
    assert reply["reader_ignored"] == "guessable"
    desk.report(reply["slots"]["top"], "click")
    assert history(desk, "sub-1002") == []
    assert desk.stats()["clicks"] == 1
    [check] = [c for c in check_installation(desk.site, time.time()) if c.name == "readers"]
    assert "could guess their id (2)" in check.finding
    assert "has ended (3)" in check.finding

    assert read(desk, "a1", reader="sub-1002") is None
    assert history(desk, "sub-1002") == ["a1"]


def test_a_random_id_or_the_secret_key_needs_no_signature(desk):
    reader = str(uuid.uuid4())
    read(desk, "a0", reader=reader, signature="")
    visit = desk.cms("GET", "visits", article="a1", reader="sub-1002").json
    desk.events({"type": "read", "seconds": 30, **visit})
    assert (history(desk, reader), history(desk, "sub-1002")) == (["a0"], ["a1"])
    assert "readers" not in [check.name for check in check_installation(desk.site, time.time())]


def test_a_signature_lasts_as_long_as_its_secret_key_and_the_history_longer(desk):
    old = desk.sign("sub-1002")
    desk.secret_key = desk.cms("POST", "keys/rotate", {"which": "secret", "grace_hours": 1}).json[
        "key"
    ]
    desk.sync()
    read(desk, "a0", reader="sub-1002", signature=old)
    with time_machine.travel(time.time() + 3601):
        assert read(desk, "a1", reader="sub-1002", signature=old) == "bad_signature"
        read(desk, "a2", reader="sub-1002")
        assert history(desk, "sub-1002") == ["a0", "a2"]
