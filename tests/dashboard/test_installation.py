import time

import pytest

from experiments.analytics.installation import check_installation
from newsroom.models import AuditEntry, Role
from tests.harness.api import ORIGIN


def checks(node, later=0):
    node.sync()
    return {check.name: check for check in check_installation(node.site, time.time() + later)}


def states(node):
    return {name: check.state for name, check in checks(node).items()}


def show(node, pick=None, **headers):
    pick = pick or node.pick()
    node.events({"type": "page", "token": pick["token"]}, headers=headers)
    return pick


@pytest.fixture(autouse=True)
def articles(node):
    node.put_articles(3)
    node.sync()


@pytest.fixture
def address(node):
    return f"/sites/{node.site.slug}/installation/"


def test_each_step_turns_good_when_its_traffic_arrives_and_only_for_a_while(node):
    assert set(states(node).values()) == {"waiting"}
    pick = node.pick(headers={"Origin": ORIGIN})
    good = {name for name, state in states(node).items() if state == "good"}
    assert good == {"origin", "slots", "picks"}
    show(node, pick)
    for kind in ("view", "click", "read"):
        assert states(node)[f"{kind}s"] == "waiting"
        node.report(pick, kind, seconds=20)
        assert states(node)[f"{kind}s"] == "good"
    assert set(states(node).values()) == {"good"}
    assert {check.state for check in checks(node, later=3600).values()} == {"waiting"}


def test_another_sites_traffic_does_not_show(node):
    rival = node.another_site()
    rival.picks("top", "theirs", headers={"Origin": "https://rival.example"})
    rival.picks("top", "theirs")
    assert set(states(node).values()) == {"waiting"}


def test_many_picks_without_a_view_are_a_fault(node):
    for _ in range(50):
        node.pick()
    assert states(node)["views"] == "bad"


@pytest.mark.parametrize(("fell_back", "state"), [(1, "good"), (5, "warn"), (30, "bad")])
def test_the_fallback_rate_and_its_cause(node, fell_back, state):
    for _ in range(20):
        show(node)
    node.events(*[{"type": "fallback", "slot": "top", "cause": "timeout"}] * fell_back)
    check = checks(node)["fallbacks"]
    assert check.state == state
    assert f"{fell_back / (fell_back + 20):.1%}" in check.finding
    assert "took too long" in check.finding


def test_one_token_from_several_clients_means_a_cache(node):
    pick = node.pick()
    for number in range(4):
        show(node, pick, address=f"203.0.113.{number}")
    assert states(node)["cache"] == "bad"


def test_far_more_pages_than_picks_mean_a_cache(node):
    pick = show(node)
    show(node, pick)  # Back
    assert states(node)["cache"] == "good"
    for _ in range(15):
        show(node, pick)
    assert states(node)["cache"] == "bad"


def test_troubles_appear_only_when_they_occur(node):
    node.report(node.pick(candidates="stranger"))
    node.events({"type": "view", "token": "torn", "article": "a0"})
    found = checks(node)
    assert "proxy" not in found
    assert "token was damaged" in found["refusals"].finding
    assert "stranger" in found["catalogue"].finding
    node.put_article("stranger")
    assert "catalogue" not in checks(node)


@pytest.mark.parametrize(
    ("headers", "advice"),
    [
        ({}, "send X-Forwarded-For"),
        ({"address": "192.0.2.1", "X-Forwarded-For": "203.0.113.1"}, "ABOVEFOLD_TRUSTED_PROXIES"),
    ],
)
def test_the_desk_says_when_readers_cannot_be_told_apart(node, client, member, headers, advice):
    client.force_login(member(node.site, Role.VIEWER))
    for _ in range(100):
        node.view_page(dict(headers))
    assert advice in checks(node)["proxy"].advice
    assert "cannot be told apart" in client.get("/", follow=True).text
    for number in range(200):
        node.view_page({"X-Forwarded-For": f"198.51.100.{number}"})
    assert "proxy" not in checks(node)
    assert "cannot be told apart" not in client.get("/", follow=True).text


def test_the_page_gives_the_tag_and_shows_strangers_text_as_text(node, client, member, address):
    node.picks("<script>")
    node.picks(headers={"Origin": "<b>"})
    found = checks(node)
    assert found["slots"].missing == found["origin"].missing == []
    client.force_login(member(node.site, Role.VIEWER))
    html = client.get(address).text
    assert f'src="http://testserver/abovefold.js?key={node.public_key}"' in html
    assert "do not exist: &lt;script&gt;" in html
    assert "Pages on &lt;b&gt;" in html


def test_an_admin_mends_origin_and_slot_and_switches_to_observing(node, client, member, address):
    headers = {"Origin": "https://www.news.example"}
    assert node.picks("side", headers=headers).status == 403
    assert checks(node)["origin"].missing == ["https://www.news.example"]
    client.force_login(member(node.site, Role.ADMIN))
    client.post(f"{address}origin/", {"origin": "https://www.news.example"})
    node.sync()
    assert node.picks("side", headers=headers).status == 404
    assert checks(node)["slots"].missing == ["side"]

    client.post(f"{address}slot/", {"name": "side", "size": 2})
    assert "exists already" in client.post(f"{address}slot/", {"name": "side", "size": 1}).text
    client.post(f"{address}observe/", {"observe": "on"})
    node.sync()
    reply = node.picks("side", headers=headers, candidates="a2,a1,a0").json
    assert reply["observe"]
    assert [article["id"] for article in reply["slots"]["side"]["articles"]] == ["a2", "a1"]

    client.post(f"{address}observe/", {"observe": "off"})
    node.sync()
    assert "observe" not in node.picks().json


@pytest.mark.parametrize("origin", ["", "news.example", "javascript:alert(1)", "https://a\0b"])
def test_a_bad_origin_is_refused(node, client, member, address, origin):
    client.force_login(member(node.site, Role.ADMIN))
    assert client.post(f"{address}origin/", {"origin": origin}).status_code == 302
    node.site.refresh_from_db()
    assert node.site.origins == [ORIGIN]


def test_editors_and_outsiders_change_nothing(node, client, member, address):
    outsider = member(node.another_site().site, Role.ADMIN)
    entries = AuditEntry.objects.count()
    body = {"observe": "on", "origin": "https://x.example", "name": "x", "size": 1}
    for user, status in ((member(node.site, Role.EDITOR), 403), (outsider, 404)):
        client.force_login(user)
        for action in ("observe", "origin", "slot"):
            assert client.post(f"{address}{action}/", body).status_code == status
    assert client.get(address).status_code == 404
    assert AuditEntry.objects.count() == entries
