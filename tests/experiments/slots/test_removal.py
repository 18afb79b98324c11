import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from experiments.core import counters
from experiments.ingest import purge
from experiments.models import CountBatch, Phase, Pick, ReaderTotals, ResultSums
from newsroom.actions.base import OPERATOR
from newsroom.actions.members import add_member
from newsroom.actions.sites import create_site
from newsroom.models import Role, Site
from tests.harness.conversions import from_server
from tests.harness.furnished_site import furnish
from tests.harness.person import Person, Tab

pytestmark = pytest.mark.slow


def holding(column, value):
    """The tables with rows for this id."""
    return {
        model.__name__
        for model in apps.get_models()
        if column in {field.attname for field in model._meta.concrete_fields}
        and model._base_manager.filter(**{column: value}).exists()
    }


def read(api, pages=3):
    for n in range(pages):
        api.view_page({}, lambda *_: True, ("top", "side"), reader=f"r{n}")
    for reader in ("r0", "nobody"):
        from_server(api, reader=reader)
    api.report(api.pick("side"), "conversion", name="donation")
    api.view_page({}, slots=["side"], candidates="second,made-up")


@pytest.fixture
def side(node, offline, monkeypatch):
    monkeypatch.setattr(purge, "ROWS_AT_ONCE", 2)
    monkeypatch.setattr("experiments.core.bulk.SQLITE_GAP", 0)
    furnish(node, "Word")
    node.sync()
    read(node)
    node.sync()
    return node.site.slots.get(name="side")


def test_removing_a_slot_states_its_consequences_first(node, side):
    asked = node.cms("DELETE", "slots/side", confirm="")
    said = " ".join(asked.json["consequences"])
    for part in ("Pages have asked", "pin of “Word second”", "running experiment “Word”", "good"):
        assert part in said
    assert node.cms("GET", "slots/side").status == 200
    assert node.cms("DELETE", "slots/side", confirm=asked.json["confirm"]).status == 204
    assert node.site.audit.first().summary == f"Removed the slot side. {said}"
    assert node.cms("DELETE", "slots/side").status == 404
    for entry in node.cms("GET", "audit").json["results"]:
        assert node.cms("POST", f"audit/{entry['id']}/undo").status < 500


def test_a_removed_slot_leaves_nothing_and_its_name_starts_clean(node, side, tmp_path):
    assert holding("slot_id", side.pk) >= {"Pick", "StoryHour", "ReaderTotals", "CandidateSet"}
    assert holding("slot_id", side.pk) >= {"Conversion", "BucketConversions"}
    old = node.pick("side", reader="r0")
    read(node)  # still in the spool
    assert node.cms("DELETE", "slots/side").status == 204
    node.put_slot("side")
    purge.purge()
    node.sync()
    node.report(old, "click")
    node.sync()
    assert holding("slot_id", side.pk) == set()
    assert not ResultSums.objects.exclude(phase_id__in=Phase.objects.values("pk"))
    assert (node.stats("side")["views"], node.stats("top")["clicks"]) == (0, 6)
    assert (Pick.objects.count(), ReaderTotals.objects.count()) == (6, 3)
    assert node.cms("GET", "slots/side/pins").json["results"] == []
    assert not (tmp_path / "spool" / "set-aside.txt").exists()


@pytest.mark.parametrize("where", ["/sites/the-example/slots/{}/remove/", "admin"])
def test_an_admin_removes_a_slot_after_seeing_what_goes(node, side, member, where):
    path = ("/admin/newsroom/slot/{}/delete/" if where == "admin" else where).format(side.pk)
    assert Person(node.site, member(node.site)).client.post(path).status_code == 403
    tab = Tab(Person(node.site, member(node.site, Role.ADMIN)).client, path)
    node.cms("POST", "slots/side/pins", {"article": "article"})
    again = tab.save()
    assert "“Word article”" in again.words
    assert again.save().saved
    assert not node.site.slots.filter(name="side")


@pytest.mark.parametrize("node_was_down", [False, True])
def test_a_removed_site_leaves_nothing(node, side, member, tmp_path, node_was_down):
    site, rival = node.site, node.another_site()
    rival.put_articles(1)
    node.put_slot(remember_readers=True)
    node.sync()
    read(node)
    rival.report(rival.pick(reader="theirs"), "click")
    node.sync()
    (tmp_path / "segments" / str(site.pk)).mkdir(parents=True)
    slots, old = list(site.slots.values_list("pk", flat=True)), node.pick()
    boss, shared = add_member(OPERATOR, site, "boss", Role.ADMIN).user, member(site, name="both")
    tab = Person(site, boss).open("site_remove")
    assert "deleted: boss@the-example." in tab.words
    assert "lose this site: both." in tab.words
    assert "not this site’s name" in tab.save(name="The Rival").words
    read(node)  # still in the spool
    counters.flush()
    assert tab.save(name="The Example").saved
    assert (list(User.objects.all()), list(Site.objects.all())) == ([shared], [rival.site])
    assert node.cms("GET", "slots").status == 401
    again, _ = create_site(OPERATOR, "The Example")
    assert (again.slug, again.articles.count()) == ("the-example", 0)

    purge.purge()
    node.restart() if node_was_down else node.sync()
    assert node.events({"type": "page", "token": old["token"]}).status == 401
    assert not Site._base_manager.filter(pk=site.pk)
    assert holding("site_id", site.pk).union(*(holding("slot_id", pk) for pk in slots)) == set()
    assert not CountBatch.objects.filter(body__contains=str(site.reader_hash("r0")))
    assert not [*tmp_path.glob(f"snapshot/*-{site.pk}.*"), *tmp_path.glob("segments/*")]
    assert (tmp_path / "snapshot" / "readers").stat().st_size == 0
    assert rival.stats()["clicks"] == 1
    assert rival.shown() == ["a0"]


def test_the_command_removes_a_site_only_when_told_twice(site):
    with pytest.raises(CommandError, match="keys of The Example stop working"):
        call_command("remove_site", site=site.slug)
    call_command("remove_site", site=site.slug, yes=True)
    assert not Site._base_manager.exists()
