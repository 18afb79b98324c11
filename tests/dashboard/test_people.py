"""Members and passwords. A site's admin can neither find nor take over another site's people."""

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.test import Client

from newsroom.actions.base import OPERATOR
from newsroom.actions.members import add_member
from newsroom.models import Member, Role
from tests.harness.person import Person, words

NEW = "seven green harbours"


def follow(link, password=NEW):
    """A browser that has used a password link, or None if the link is dead."""
    client = Client()
    page = client.get(link, follow=True)
    if "no longer works" in words(page):
        return None
    client.post(page.redirect_chain[-1][0], {"new_password1": password, "new_password2": password})
    return client


def invite(admin, name, role=Role.EDITOR):
    return admin.post("member_new", name=name, role=role.value, status=200).context["secret"]


def test_a_new_editor_chooses_a_password_once_and_can_open_the_admin(admin):
    link = invite(admin, "Carla")
    client = follow(link)
    assert client.get("/").wsgi_request.role == Role.EDITOR
    assert client.get("/admin/").status_code == 200
    assert follow(link) is None
    login = {"username": "carla@the-example", "password": NEW}
    assert Client().post("/accounts/login/", login).url == "/"


def test_trying_names_reveals_nothing_of_other_sites(node, admin, member):
    rival = node.another_site().site
    theirs = [member(rival, name="dora"), member(rival, name="emil@the-rival")]
    invite(admin, "dora")
    answers = [
        admin.post("member_new", name=name, role=2, status=200).context["form"].errors
        for name in ("emil@the-rival", "nobody@the-rival")
    ]
    assert answers[0] == answers[1] != {}
    assert not Member.objects.filter(site=node.site, user__in=theirs).exists()
    assert admin.client.get("/admin/auth/user/").status_code in (403, 404)


@pytest.mark.parametrize("gain", ["another site", "superuser"])
def test_an_account_with_other_rights_cannot_be_taken_over(gain, node, admin):
    link = invite(admin, "fay")
    fay = User.objects.get(username="fay@the-example")
    if gain == "superuser":
        User.objects.filter(pk=fay.pk).update(is_superuser=True)
    else:
        node.another_site().site.members.create(user=fay, role=Role.ADMIN)
    assert follow(link) is None
    own = fay.memberships.get(site=node.site)
    admin.post("member_password", own.pk)
    assert "not this site’s alone" in admin.read("people")
    admin.post("member_remove", own.pk)
    assert User.objects.filter(pk=fay.pk).exists()


def test_the_operator_can_bring_in_an_existing_account(node, member):
    dora = member(node.another_site().site, name="dora")
    operator = Person(node.site, User.objects.create_superuser("root"))
    operator.post("member_new", name="dora", role=1)
    assert dora.memberships.get(site=node.site).role == Role.VIEWER


def test_an_account_that_one_site_made_cannot_open_another(node, member):
    theirs = member(node.another_site().site, name="eve@the-rival")
    with pytest.raises(ValidationError, match="belongs to The Rival"):
        add_member(OPERATOR, node.site, theirs.username, Role.VIEWER)


def test_roles_new_passwords_and_removal_take_effect_at_once(admin):
    client = follow(invite(admin, "gus"))
    gus = Member.objects.get(user__username="gus@the-example")
    admin.post("member", gus.pk, role=Role.VIEWER.value)
    assert client.get("/").wsgi_request.role == Role.VIEWER
    link = admin.post("member_password", gus.pk, status=200).context["secret"]
    assert client.get("/").status_code == 302
    client = follow(link)
    assert client.get("/").status_code == 200
    admin.post("member_remove", gus.pk)
    assert client.get("/").status_code == 302


def test_an_admin_cannot_remove_or_demote_themselves(admin):
    own = admin.user.memberships.get()
    assert "Ask another admin" in words(admin.post("member", own.pk, role=1, status=200))
    admin.post("member_remove", own.pk)
    assert admin.user.memberships.get().role == Role.ADMIN


def test_anyone_changes_their_own_password(person):
    viewer = person(Role.VIEWER)
    new = {"new_password1": NEW, "new_password2": NEW}
    viewer.post("password", old_password="wrong", status=200, **new)
    viewer.post("password", old_password="a long test password", **new)
    viewer.get("desk")
    assert User.objects.get(pk=viewer.user.pk).check_password(NEW)
