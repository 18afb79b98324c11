"""Seeded fuzzing of what we parse ourselves: tokens, the spool, queries and event bodies."""

import math
import random
import zlib
from urllib.parse import quote

import orjson
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from experiments.api.public import picks_query
from experiments.core import spool
from experiments.serving import tokens
from experiments.serving.tokens import BadToken, Signer
from newsroom import limits

NOW = 1_800_000_000
SIGNER = Signer([(b"k" * 32, math.inf)])
on_one_node = settings(suppress_health_check=list(HealthCheck), max_examples=150)

signed = st.integers(-(2**63), 2**63 - 1)
bodies = st.binary().map(lambda body: body.rstrip(b"\0"))
contents = st.tuples(
    st.just(tokens.PICK), st.just(NOW), signed, st.integers(0, 2**31), signed, bodies
)
scalars = (
    st.none()
    | st.booleans()
    | signed
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=8)
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)
ids = st.text(st.characters(exclude_categories=["C"]), min_size=1).map(str.strip).filter(bool)


@st.composite
def spoiled(draw, data):
    """With a stretch cut out, put in or replaced."""
    start = draw(st.integers(0, len(data)))
    end = draw(st.integers(start, min(start + 40, len(data))))
    filler = st.binary(max_size=9) if isinstance(data, bytes) else st.text(max_size=4)
    return data[:start] + draw(filler) + data[end:]


@pytest.mark.once
@settings(max_examples=300)
@given(contents, st.data())
def test_a_token_gives_what_was_signed_or_is_refused(content, data):
    text = SIGNER.sign(*content)
    assert SIGNER.verify(text, NOW) == content
    try:
        # Base64's spare bits allow a second spelling, which is still the same token.
        assert SIGNER.verify(data.draw(spoiled(text) | st.text()), NOW) == content
    except BadToken as refusal:
        assert refusal.args == ("bad_token",)


@pytest.mark.once
@given(
    st.lists(st.lists(st.lists(values, max_size=3), min_size=1, max_size=2), max_size=3), st.data()
)
def test_damage_to_a_record_spares_its_neighbours_and_invents_nothing(records, data):
    victim = [[3, 1, NOW, "pick", "top", 1]]
    whole = b"".join(map(spool.encode, records))
    lines = (whole + data.draw(spoiled(spool.encode(victim))) + whole).split(b"\n")
    found = [entries for line in lines if (entries := spool.decode(line)) is not None]
    assert found in (records + records, [*records, victim, *records])


def test_the_drain_gets_past_any_record(node, caplog):
    node.put_articles(1)
    node.sync()
    node.report(node.pick(), "click")
    (path,) = spool.directory().glob("*.spool")
    good = spool.decode(path.read_bytes().split(b"\n")[-2])[0]
    node.put_slot("honest")
    node.sync()
    sent = []

    @settings(on_one_node, max_examples=40, phases=[Phase.generate])
    @given(st.integers(0, len(good) - 1), values, st.binary(max_size=30))
    def survives(index, value, noise):
        body = orjson.dumps([[*good[:index], value, *good[index + 1 :]]])
        (spool.directory() / f"{len(sent)}.spool").write_bytes(
            noise + b"\n%08x%b" % (zlib.crc32(body), body)
        )
        random.seed(len(sent))  # Hypothesis resets it, which would repeat the page view's id
        sent.append(node.report(node.pick("honest")))
        node.sync()
        assert node.stats("honest")["views"] == len(sent)

    survives()


@pytest.mark.once
@given(st.lists(ids, min_size=2, max_size=6, unique=True), ids)
def test_any_ids_come_through_a_query(offered, key):
    query = picks_query.parse(
        f"slot=top&x={quote(key)}&candidates=" + ",".join(quote(x) for x in offered)
    )
    assert [slot[:3] for slot in query.slots] == [("top", tuple(offered), None)]


def test_no_query_breaks_an_endpoint(node):
    node.put_articles(3)
    node.sync()
    names = [
        "slot",
        "candidates",
        "candidates.top",
        "candidates.",
        "reader",
        "signature",
        "device",
        "article",
        "url",
    ]
    pieces = [
        "top",
        "a0",
        ",",
        "%2C",
        "%",
        "%00",
        "%ff",
        "%ED%A0%80",
        "+",
        "&",
        "=",
        "\xc3",
        "x" * 501,
    ]
    piece = st.sampled_from(pieces) | st.text(st.characters(max_codepoint=255), max_size=3)
    pair = st.tuples(st.sampled_from(names), st.lists(piece, max_size=4).map("".join)).map("=".join)

    @settings(on_one_node, max_examples=400)
    @given(st.sampled_from(["picks", "visits"]), st.lists(pair, max_size=4))
    def answers(endpoint, pairs):
        query = "&".join([f"key={node.public_key}", "slot=top", *pairs])
        reply = node.request("GET", f"/api/v1/{endpoint}?{query}")
        assert reply.status in (200, 400, 404), reply.body
        if endpoint == "picks" and reply.status == 200:
            node.events({"type": "page", "token": reply.json["slots"]["top"]["token"]})

    answers()
    node.sync()
    assert not (spool.directory() / "set-aside.txt").exists()


def test_no_event_breaks_the_endpoint_or_the_drain(node):
    node.put_articles(1)
    node.sync()
    pick = node.pick()
    visit = node.visit(article="a0", reader="r").json
    signatures = [pick["token"], pick["ref"], visit["token"]]
    likely = {
        "type": ["view", "click", "read", "page", "outside", "fallback"],
        "token": signatures,
        "ref": [f"{text}.{place}" for text in signatures for place in ("1", "30", "0", "٣", "²")],
        "article": ["a0"],
        "seconds": [0, 5.55, -1, 1e308, 2**63],
        "slot": ["top"],
        "cause": ["late"],
    }
    fields = {
        name: st.sampled_from(usual) | st.sampled_from(usual) | values
        for name, usual in likely.items()
    }
    required = {name: fields.pop(name) for name in ("type", "token", "article", "seconds")}

    @on_one_node
    @given(st.lists(st.fixed_dictionaries(required, optional=fields) | values, max_size=5))
    def answers(events):
        reply = node.events(*events)
        assert reply.status in (202, 400)
        if reply.status == 202:
            assert reply.json["accepted"] + sum(reply.json["rejected"].values()) == len(events)

    answers()
    node.report(pick, "click")
    node.sync()
    assert not (spool.directory() / "set-aside.txt").exists()
    stats = node.stats()
    assert (stats["views"], stats["clicks"]) == (1, 1)
    assert stats["seconds"] <= limits.READ_SECONDS
