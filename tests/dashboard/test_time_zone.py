import pytest
from django.urls import reverse

from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site
from tests.harness.person import words
from tests.harness.server import Server

QUESTION = "Is your newsroom on UTC time?"


@pytest.mark.slow
@pytest.mark.once
def test_setup_takes_the_machines_zone_and_says_so(tmp_path):
    server = Server(tmp_path, DATABASE_URL="", TZ="America/Chicago")
    done = server.run("setup", "--site=New", "--origin=https://a.example")
    assert "time_zone: America/Chicago (if that is not" in done.stdout


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_admins_are_asked_until_one_confirms_the_zone(site, admin, editor, zone):
    assert QUESTION in admin.read("desk") and QUESTION not in editor.read("desk")
    admin.post("confirm_zone", zone="Mars")
    assert QUESTION in admin.read("articles")
    admin.post("confirm_zone", zone=zone)
    site.refresh_from_db()
    assert site.time_zone == zone and "Is your newsroom" not in admin.read("desk")


def test_every_form_that_takes_a_time_names_its_zone(node, editor, stories):
    configure_site(OPERATOR, node.site, time_zone="America/Lima")
    pk = stories["a0"].pk
    for page in (["pin", pk], ["slot_rule", "freeze"], ["history"], ["performance"]):
        assert "America/Lima time" in editor.read(*page)

    def admin_form(name, *args):
        return words(editor.client.get(reverse(f"admin:newsroom_{name}", args=args)))

    assert admin_form("pin_add").count("America/Lima time") == 2
    node.another_site().site.members.create(user=editor.user)
    assert admin_form("article_change", pk).count("America/Lima time") == 2  # the page, the field
    assert admin_form("article_add").count("UTC time") == 1
