import random
from datetime import timedelta

import pytest
from django.utils import timezone
from kombu.exceptions import OperationalError

from dashboard.shell.pages import url
from experiments.engine.policies import POLICY_LABELS
from experiments.models import Experiment, Study
from experiments.whatif.tasks import run_study
from newsroom.models import AuditEntry, Role
from tests.harness.logged_traffic import RATES, read_pages
from tests.harness.person import Person


@pytest.fixture
def editor(client, node, member):
    client.force_login(member(node.site))
    return client


@pytest.fixture
def ask(editor, node, short_worlds):
    def post(kind, **fields):
        address = url(node.site, "study_new", kind)
        return editor.post(address, {"slot": node.slot.pk, **fields})

    return post


@pytest.fixture
def traffic(node):
    random.seed(1)
    node.put_articles(4)
    node.put_slot(policy="random")
    read_pages(node, 300)


@pytest.mark.parametrize(
    ("kind", "fields", "words", "table"),
    [
        ("simulate", {"views_per_day": 5000, "positions": 2}, "5,000", "policies"),
        ("tune", {}, "Hours remembered", "settings"),
        ("replay", {"policy": "latest"}, "would have had a CTR", "estimates"),
    ],
)
@pytest.mark.slow
def test_a_question_is_answered(editor, ask, traffic, kind, fields, words, table):
    address = ask(kind, **fields)["Location"]
    assert "Waiting for its turn" in editor.get(address).text
    run_study(Study.objects.get().pk)
    assert editor.get(address, headers={"HX-Request": "true"})["HX-Refresh"] == "true"
    assert words in editor.get(address).text
    assert editor.get(address, {"csv": table})["Content-Type"].startswith("text/csv")
    assert AuditEntry.objects.filter(verb="start_study").count() == 1


@pytest.mark.slow
def test_replay_waits_for_a_sample_and_compares_with_what_the_slot_runs(node, member):
    random.seed(1)
    boss = Person(node.site, member(node.site, Role.ADMIN))
    node.put_articles(4)
    node.put_slot(policy="latest")
    read_pages(node, 50)
    page = boss.read("study_new", "replay")
    assert "top has 0% of what it needs" in page and "Start" not in page
    boss.post("study_new", "replay", slot=node.slot.pk, policy="ucb", status=200)

    boss.post("collect_sample", node.slot.pk)
    assert "Collecting" in boss.read("study_new", "replay")
    sample = Experiment.objects.get(standing=False)
    node.cms("POST", f"experiments/{sample.pk}/ramp", {"share": 0.5})
    read_pages(node, 1500)
    offered = dict(boss.get("study_new", "replay").context["form"].fields["policy"].choices)
    assert offered.keys() == POLICY_LABELS.keys() - {"latest"}
    for policy in offered:
        boss.post("study_new", "replay", slot=node.slot.pk, policy=policy)
        run_study((study := Study.objects.first()).pk)
        study.refresh_from_db()
        assert study.status == "done", study.message
        assert study.result["baseline"]["ctr"]["value"] == pytest.approx(RATES["a0"], abs=0.04)
        assert not study.result["baseline"]["replayed"]
    study = Study.objects.get(options__policy="ucb")
    assert "which is clearly less" in boss.read("study", study.pk)

    boss.post("study_follow_up", study.pk, "test")
    draft = Experiment.objects.get(status="draft")
    assert [bucket.policy for bucket in draft.buckets.order_by("pk")] == ["latest", "ucb"]
    asked = boss.post("study_follow_up", study.pk, "use", status=200)
    assert "No reader gets this way of ordering yet" in asked.text
    assert node.cms("GET", "slots/top").json["policy"] == "latest"
    boss.post("study_follow_up", study.pk, "use", confirm=asked.context["unconfirmed"].token)
    assert node.cms("GET", "slots/top").json["policy"] == "ucb"
    assert "Use it now" not in boss.read("study", study.pk)


def test_a_refusal_gives_its_reason(editor, ask):
    address = ask("tune")["Location"]
    run_study(Study.objects.get().pk)
    assert "has no views" in editor.get(address).text


def test_a_cancelled_job_stops_and_never_restarts(editor, ask, node, monkeypatch):
    ask("tune")
    study, steps = Study.objects.get(), []

    def answer(study, progress):
        steps.append("started")
        editor.post(url(node.site, "study_cancel", study.pk))
        progress(0.5)
        steps.append("went on")

    monkeypatch.setattr("experiments.whatif.answers.answer", answer)
    run_study(study.pk)
    run_study(study.pk)
    assert (steps, Study.objects.get().status) == (["started"], "cancelled")


def test_a_crash_is_shown(ask, monkeypatch):
    ask("tune")
    monkeypatch.setattr("experiments.whatif.answers.answer", lambda study, progress: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_study(Study.objects.get().pk)
    assert Study.objects.get().status == "failed"


def test_a_dead_queue_is_shown(editor, ask, monkeypatch, django_capture_on_commit_callbacks):
    def refuse(*arguments, **options):
        raise OperationalError

    monkeypatch.setattr(run_study, "apply_async", refuse)
    with django_capture_on_commit_callbacks(execute=True):
        address = ask("tune")["Location"]
    assert "could not be reached" in editor.get(address).text


def test_open_jobs_are_capped_until_they_stall(ask):
    for _ in range(3):
        ask("tune")
    assert "already being worked on" in ask("tune").text
    Study.objects.update(updated_at=timezone.now() - timedelta(hours=2))
    assert ask("tune").status_code == 302


def test_viewers_read_and_outsiders_see_nothing(client, ask, node, member):
    rival = node.another_site()
    assert ask("tune", slot=rival.slot.pk).status_code == 200
    assert not Study.objects.exists()
    address = ask("tune")["Location"]
    client.force_login(member(node.site, Role.VIEWER))
    assert client.get(address).status_code == 200
    assert "Find the best settings" in client.get(url(node.site, "what_if")).text
    assert ask("tune").status_code == client.post(address + "cancel/").status_code == 403
    client.force_login(member(rival.site))
    assert client.get(address).status_code == 404
    assert client.get(url(rival.site, "study", Study.objects.get().pk)).status_code == 404
