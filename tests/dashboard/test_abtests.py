import pytest

from dashboard.shell.pages import url
from experiments.abtests.serializers import ExperimentSerializer
from experiments.models import Experiment, HeadlineTest
from newsroom.models import Article, AuditEntry, Role
from tests.harness.traffic import call, running, visit

HOSTILE = '=1+1<img src=x onerror="alert(1)">'


@pytest.fixture
def browse(desk, client, member):
    """browse(role) signs in, and gives a function that opens or posts to a page."""

    def sign_in(role, site=None):
        client.force_login(member(site or desk.site, role))

        def go(name, *args, post=None, **query):
            href = url(desk.site, name, *args)
            reply = (
                client.get(href, query) if post is None else client.post(href, post, follow=True)
            )
            desk.sync()
            return reply

        return go

    return sign_in


def design(reply):
    """The form as the page fills it in."""
    forms = [reply.context["form"], *reply.context["buckets"]]
    return {f.html_name: f.value() for form in forms for f in form if f.value() is not None}


def test_an_experiment_from_draft_to_winner(desk, browse, rng):
    go = browse(Role.ADMIN)
    go("experiment_new", post={"slot": desk.slot.pk, "preset": "editors", "name": HOSTILE})
    abtest = Experiment.objects.get(standing=False)
    filled = design(go("experiment_design", abtest.pk))
    third = {"b2-name": "ucb", "b2-policy": "ucb", "b2-alpha": 900, "b2-epsilon": 0.3}
    assert "alpha must be" in go("experiment_design", abtest.pk, post=filled | third).text
    go("experiment_design", abtest.pk, post=filled | third | {"b2-alpha": 0.2})
    _, auto, ucb = abtest.buckets.all()
    assert ucb.settings == {"alpha": 0.2}
    shares = {f"share_{auto.pk}": 30, f"share_{ucb.pk}": 80}
    assert "Leave at least 1%" in go("experiment_ramp", abtest.pk, post=shares).text
    go("experiment_ramp", abtest.pk, post=shares | {f"share_{ucb.pk}": 20})
    assert list(abtest.split().values()) == [0.5, 0.3, 0.2]
    assert "too little data" in go("experiment_step", abtest.pk, "start", post={}).text

    visit(desk, [None] * 2000, lambda _, p: rng.random() < (0.4 if p["bucket"] == "ucb" else 0.1))
    for reply in (go("experiments"), go("experiment", abtest.pk)):
        assert "ucb against editors" in reply.text
        assert "Better" in reply.text
        assert "<img src=x" not in reply.text
    for table in ("buckets", "days", "segments", "devices", "split"):
        assert go("experiment", abtest.pk, csv=table)["Content-Type"].startswith("text/csv")
    assert go("experiment_decide", abtest.pk).context["form"]["winner"].value() == "ucb"
    assert "“ucb” was applied" in go("experiment_decide", abtest.pk, post={"winner": "ucb"}).text
    assert desk.pick()["bucket"] == "ucb"


@pytest.mark.parametrize("preset", ["thesis", "onet"])
def test_saving_a_design_untouched_changes_nothing(desk, browse, preset):
    pk = call(desk, "POST", "experiments", {"slot": "top", "preset": preset}, 201)["id"]
    before = ExperimentSerializer(Experiment.objects.get(pk=pk)).data
    go = browse(Role.ADMIN)
    assert go("experiment_design", pk, post=design(go("experiment_design", pk))).redirect_chain
    assert ExperimentSerializer(Experiment.objects.get(pk=pk)).data == before


def test_is_my_traffic_enough(desk, browse):
    go, plan = browse(Role.VIEWER), {"slot": desk.slot.pk, "lift": 10, "buckets": 2}
    assert "too few clicks" in go("experiment_plan", **plan).text
    assert (
        "Yes: finding a lift of 10%" in go("experiment_plan", **plan, daily_views=50000, ctr=5).text
    )


def test_no_winner_is_preselected_and_applying_one_says_what_it_will_not_do(desk, browse):
    go, first = browse(Role.ADMIN), running(desk)
    call(desk, "POST", f"{first}/stop")
    running(desk, name="Other")
    pk = int(first.rpartition("/")[2])
    assert "checked" not in go("experiment_decide", pk).text
    asked = go("experiment_decide", pk, post={"winner": "b"}).context["unconfirmed"]
    assert "not been shown to be the best" in asked.consequences[0]
    assert "“Other” keeps them all" in asked.consequences[1]
    assert call(desk, "GET", first)["status"] == "stopped"
    go("experiment_decide", pk, post={"winner": "b", "confirm": asked.token})
    assert call(desk, "GET", first)["status"] == "decided"
    assert AuditEntry.objects.filter(summary__contains="“Other” keeps them all").count() == 1


def test_changing_the_goal_says_what_becomes_of_the_results(desk):
    call(desk, "PUT", "slots/top?confirm=", {"goal": "engaged"})
    visit(desk, [None] * 5, lambda *_: True)
    asked = call(desk, "PUT", "slots/top?confirm=", {"goal": "clicks"}, 409)
    assert "starts afresh" in asked["consequences"][0]
    assert call(desk, "GET", "slots/top")["goal"] == "engaged"
    assert call(desk, "PUT", "slots/top", {"goal": "clicks"})["goal"] == "clicks"


def test_a_headline_test_from_the_page(desk, browse):
    go, article = browse(Role.EDITOR), Article.objects.get(cms_id="a0")
    assert "at least one" in go("headline_new", article.pk, post={"hours": 24}).text
    reply = go("headline_new", article.pk, post={"titles": f"{HOSTILE}\r\n\r\nPlain", "hours": 6})
    assert "No variant stands out yet" in reply.text
    assert "<img src=x" not in reply.text
    test = HeadlineTest.objects.get()
    assert "'=1+1" in go("headline", test.pk, csv="variants").text
    go("headline_new", article.pk, post={"images": "https://news.example/b.jpg"})
    go("headline_remove", test.pk, 1, post={})
    assert [variant.removed for variant in test.variants.all()] == [False, True, False, False]
    assert 'src="https://news.example/b.jpg"' in go("headline", test.pk).text
    asked = go("headline_keep", test.pk, 2, post={})
    assert "The test ends now" in asked.text
    assert HeadlineTest.objects.get().status == "running"
    go("headline_keep", test.pk, 2, post={"confirm": asked.context["unconfirmed"].token})
    assert desk.pick(candidates="a0")["articles"][0]["title"] == "Plain"
    assert "kept variant 2" in go("headlines").text


def test_who_may_do_what(desk, browse):
    abtest = int(running(desk).split("/")[1])
    holdout = Experiment.objects.get(standing=True).pk
    article = Article.objects.get(cms_id="a0").pk
    body = {"article": "a0", "variants": [{"title": "B"}]}
    test = call(desk, "POST", "headline-tests", body, 201)["id"]
    pages = [("experiments",), ("experiment", abtest), ("experiment", holdout), ("headline", test)]
    for_admins = [("experiment_new",), ("experiment_step", abtest, "stop")]
    for_admins += [(f"experiment_{name}", abtest) for name in ("design", "ramp", "decide")]
    for_editors = [
        ("headline_keep", test, 1),
        ("headline_remove", test, 1),
        ("headline_new", article),
    ]
    for role, refused in ((Role.VIEWER, for_admins + for_editors), (Role.EDITOR, for_admins)):
        go = browse(role)
        assert {go(*page).status_code for page in pages} == {200}
        assert {go(*page, post={}).status_code for page in refused} == {403}
    desk.site = desk.another_site().site
    go = browse(Role.ADMIN)
    assert {go(*page).status_code for page in pages[1:]} == {404}
    assert {go(*page, post={}).status_code for page in for_admins[1:] + for_editors} == {404}
