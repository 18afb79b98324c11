import time

import pytest
import time_machine
from django.apps import apps

from experiments.models import Pick
from experiments.models.erasures import Erasure
from experiments.privacy import late_events
from experiments.serving import snapshot

READER = "member/7 é"
PATH = "readers/member%2F7%20%C3%A9"
ADDRESS = "203.0.113.77"


def browse(api, reader=READER):
    pick = api.pick(reader=reader)
    api.report(pick, "click")
    api.report(pick, "read", seconds=42)
    return pick


def tables_holding(value):
    return {
        model.__name__
        for model in apps.get_models()
        if any(str(value) in str(row) for row in model.objects.values_list())
    }


@pytest.fixture(autouse=True)
def articles(node):
    node.put_articles(3)
    node.put_slot(policy="latest", holdout=0, remember_readers=True)
    node.sync()


def test_the_export_has_what_this_reader_did_and_nobody_elses(node):
    browse(node)
    browse(node, "someone else")
    node.sync()
    reply = node.cms("GET", PATH)
    assert reply.headers["cache-control"] == "no-store"
    (pick,) = reply.json["picks"]
    assert (pick["slot"], pick["bucket"]) == ("top", "latest")
    assert pick["articles"] == [
        {"id": "a0", "variant": None, "viewed": True, "clicked": True, "seconds": 42, "fit": {}}
    ]
    assert [read["article"] for read in reply.json["history"]] == ["a0"]
    assert not any(node.cms("GET", "readers/stranger").json.values())


def test_neither_id_nor_address_is_stored(node, tmp_path):
    pick = node.pick(reader="plain-id", headers={"address": ADDRESS})
    node.events(
        {"type": "click", "token": pick["token"], "article": "a0"}, headers={"address": ADDRESS}
    )
    spooled = b"".join(path.read_bytes() for path in (tmp_path / "spool").iterdir())
    node.sync()
    assert b"a0" in spooled
    for secret in ("plain-id", ADDRESS):
        assert secret.encode() not in spooled
        assert not tables_holding(secret)
    assert "Pick" in tables_holding(node.site.reader_hash("plain-id"))


def test_global_privacy_control_keeps_a_reader_anonymous(node):
    node.report(node.pick(reader=READER, headers={"Sec-GPC": "1"}), "click")
    node.sync()
    assert [pick.reader for pick in Pick.objects.all()] == [0]


def test_erasure_leaves_no_trace_but_the_totals(node):
    browse(node)
    browse(node, "someone else")
    node.cms("PUT", f"{PATH}/attributes", {"age": 30})
    node.sync()
    reader = node.site.reader_hash(READER)
    assert snapshot.current.histories.load(reader, time.time())

    for _ in range(2):
        assert node.cms("DELETE", PATH).status == 204
    node.sync()
    assert not any(node.cms("GET", PATH).json.values())
    assert not snapshot.current.histories.load(reader, time.time())
    assert tables_holding(reader) == {"CountBatch"}  # the notice to every node, which expires
    assert not tables_holding(READER)
    assert node.stats()["clicks"] == 2
    assert len(node.cms("GET", "readers/someone%20else").json["picks"]) == 1

    late_events.expire(int(time.time()) + late_events.KEEP_SECONDS + 1)
    assert not Erasure.objects.exists()


def test_events_still_on_their_way_do_not_bring_a_reader_back(node):
    browse(node)  # not drained yet
    open_tab = node.pick(reader=READER)
    visit = node.visit(article="a1", reader=READER).json
    node.cms("DELETE", PATH)
    node.report(open_tab, "click")
    node.events({"type": "read", "seconds": 30, **visit})
    node.sync()
    assert not any(node.cms("GET", PATH).json.values())
    assert node.stats()["clicks"] == 2

    with time_machine.travel(time.time() + 5):  # still consenting, they start afresh
        browse(node)
        node.sync()
    assert len(node.cms("GET", PATH).json["picks"]) == 1


def test_it_takes_this_sites_secret_key(node):
    browse(node)
    rival = node.another_site()
    assert not any(rival.cms("GET", PATH).json.values())
    rival.cms("DELETE", PATH)
    for method in ("GET", "DELETE"):
        assert node.request(method, f"/api/v1/{PATH}?key={node.public_key}").status == 401
    assert node.cms("GET", PATH).json["picks"]
