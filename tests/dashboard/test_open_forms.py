"""Forms that stay open while a colleague works, and input that needs understanding."""

import pytest

from newsroom.actions.base import OPERATOR
from newsroom.actions.members import set_role
from newsroom.actions.sites import configure_site
from newsroom.models import Role, Site
from tests.harness.person import Tab


@pytest.fixture(params=["dashboard", "admin"])
def open_form(request, node, admin):
    def open_it(kind):
        pk = node.site.pk if kind == "site" else node.slot.pk
        if request.param == "admin":
            return Tab(admin.client, f"/admin/newsroom/{kind}/{pk}/change/")
        return admin.open("settings") if kind == "site" else admin.open("slot", pk)

    return open_it


def logged(site):
    return site.audit.first().summary


def test_old_settings_write_only_what_was_changed(site, open_form):
    tab = open_form("site")
    configure_site(OPERATOR, site, observe_only=True, origins=["https://b.example"])
    refused = tab.save(language="Klingon")
    assert "“Klingon” is not a language" in refused.words
    assert refused.save(language="Nederlands").saved
    site.refresh_from_db()
    assert (site.observe_only, site.origins, site.language) == (True, ["https://b.example"], "nl")
    assert logged(site) == "Changed the site. Language: nl"
    assert open_form("site").save(observe_only=None).saved
    assert logged(site) == "Changed the site. Only observe: off"


def test_a_field_that_both_changed_is_refused_once(site, open_form):
    tab = open_form("site")
    configure_site(OPERATOR, site, origins=["https://b.example", "https://c.example"])
    refused = tab.save(origins="https://*.example.com")
    assert "changed this to “https://b.example, https://c.example”" in refused.words
    assert refused.save().saved
    assert Site.objects.get().origins == ["https://*.example.com"]


def test_an_old_slot_form_writes_only_what_was_changed(node, open_form):
    tab = open_form("slot")
    theirs = {"policy": "ucb", "policy_settings": {"alpha": 0.3}, "holdout": 1 / 3}
    theirs |= {"allow_repeats": True, "goal_settings": {"engaged_seconds": 40}, "sections": ["A"]}
    node.put_slot(**theirs)
    assert tab.save(max_age_hours="100000").saved
    assert node.cms("GET", "slots/top").json.items() >= theirs.items()
    assert logged(node.site) == "Changed top. Maximum age in hours: 100,000"


def test_an_old_role_form_does_not_undo_a_promotion(site, admin, editor):
    member = editor.user.memberships.get()
    tab = admin.open("member", member.pk)
    set_role(OPERATOR, member, Role.ADMIN)
    assert tab.save().saved
    assert "changed this to “Admin" in tab.save(role=Role.VIEWER.value).words
    assert editor.user.memberships.get().role == Role.ADMIN


def test_an_old_feed_form_does_not_resume_a_paused_feed(node, admin):
    feed = node.site.feeds.create(url="https://news.example/feed")
    tab = Tab(admin.client, f"/admin/newsroom/feed/{feed.pk}/change/")
    node.site.feeds.update(active=False)
    assert tab.save(section="Sport").saved
    assert node.site.feeds.values_list("active", "section").get() == (False, "Sport")


def test_an_old_design_keeps_a_colleagues_buckets(node, admin):
    draft = node.cms("POST", "experiments", {"slot": "top", "preset": "aa"}).json["id"]
    tab = admin.open("experiment_design", draft)
    buckets = [{"name": "a", "policy": "latest"}, {"name": "b", "policy": "random"}]
    theirs = node.cms("PATCH", f"experiments/{draft}", {"buckets": buckets, "margin": 0.2}).json
    assert tab.save(name="Renamed").saved
    assert node.cms("GET", f"experiments/{draft}").json == theirs | {"name": "Renamed"}


def test_sections_with_commas_are_understood(node, open_form):
    for section in ("Sport", "Local", "Food, Drink"):
        node.put_article(section, section=section)
    assert open_form("slot").save(sections="Sport, Local, sport\r\nFood, Drink").saved
    assert logged(node.site) == "Changed top. Sections: Sport, Local, Food, Drink"
    assert node.site.slots.get().sections == ["Sport", "Local", "Food, Drink"]
    assert node.put_slot(sections=["Local, Sport"])["sections"] == ["Local", "Sport"]
    asked = open_form("slot").save(sections="Sprot")
    assert "No recent article is in the section “Sprot”" in asked.words
    assert asked.save().saved


def test_segments_within_a_section_that_nobody_writes_in_are_questioned(node):
    node.put_article("a", section="Sport")
    asked = node.cms("PUT", "slots/top", {"segmentation": "section:Sprot"}, confirm="")
    assert "No recent article is in “Sprot”" in asked.json["consequences"][0]


def test_an_old_mistake_blocks_no_other_change(site, open_form):
    Site.objects.update(origins=["https://*"], language="??")
    assert open_form("site").save(observe_only="on").saved


def test_the_log_keeps_a_webhooks_address_secret(site):
    configure_site(OPERATOR, site, webhook_url="https://hooks.example/secret")
    assert logged(site) == "Changed the site. Webhook: a new address"


def test_an_old_article_form_keeps_the_cmss_correction_and_embargo(node, admin):
    node.put_article("a", text="One\nTwo", published_at="2026-01-01T10:00:00.123Z")
    tab = Tab(admin.client, f"/admin/newsroom/article/{node.site.articles.get().pk}/change/")
    theirs = node.put_article("a", title="Corrected", text="", published_at="2999-01-01T00:00:00Z")
    assert tab.save(section="Sport").saved
    assert node.cms("GET", "articles/a").json == theirs | {
        "section": "Sport",
        "sections": ["Sport"],
    }
    refused = tab.save(published_at_0="2026-02-02")
    assert "while you had the form open" in refused.words
    again = refused.save()
    assert again.saved or again.save().saved
