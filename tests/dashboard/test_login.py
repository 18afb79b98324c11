import pytest
from django.test import Client

from tests.harness.person import words

PASSWORD = "a long test password"


def log_in(name, password=PASSWORD, path="/accounts/login/"):
    return Client().post(path, {"username": name, "password": password})


@pytest.mark.parametrize("path", ["/accounts/login/", "/admin/login/"])
def test_any_spelling_of_a_name_logs_in(site, member, path):
    anna, asa = member(site, name="anna@the-example"), member(site, name="Åsa")
    for name, user in (("Anna", anna), ("ANNA@The-Example", anna), ("åsa", asa)):
        assert log_in(name, path=path).wsgi_request.user == user


def test_a_shared_name_needs_its_site_and_strangers_learn_nothing(node, member):
    member(node.site, name="anna@the-example")
    member(node.another_site().site, name="anna@the-rival")
    member(node.site, name="bert@the-example")
    answers = {words(r) for r in (log_in("anna"), log_in("bert", "wrong"), log_in("nobody"))}
    assert len(answers) == 1
    assert "anna@your-site" in answers.pop()
    assert log_in("anna@the-rival").status_code == 302


@pytest.mark.slow
@pytest.mark.parametrize("exists", [True, False])
def test_all_spellings_share_one_lock_which_a_namesake_cannot_lift(node, member, exists):
    if exists:
        member(node.site, name="anna@the-example")
    member(node.another_site().site, name="anna@the-rival")
    for name in ["Anna", "anna@the-example", "ANNA@the-example"] * 3:
        assert log_in(name, "wrong").status_code == 200
    assert log_in("anna@the-rival").status_code == 302
    assert log_in("aNNa@the-example", "wrong").status_code == 429
    locked = log_in("anna@the-example")
    assert locked.status_code == 429
    assert "abovefold axes_reset" in words(locked)
