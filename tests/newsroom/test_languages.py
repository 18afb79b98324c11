from importlib import import_module

import pytest
from django.apps import apps
from django.core.exceptions import ValidationError

from newsroom.languages import language_code
from newsroom.models import Site


@pytest.mark.parametrize(
    ("typed", "code"),
    [("English", "en"), (" DE", "de"), ("Polski", "pl"), ("Portuguese", "pt"), ("pt-BR", "pt-br")],
)
def test_names_and_codes_are_understood(typed, code):
    assert language_code(typed) == code


@pytest.mark.parametrize("typed", ["Englsh", "eng", "en, nl", ""])
def test_anything_else_is_refused(typed):
    with pytest.raises(ValidationError):
        language_code(typed)


def test_an_upgrade_repairs_what_was_stored_as_typed(node):
    for section in ("Sport", "Food", "Food, Drink"):
        node.put_article(section, section=section)
    Site.objects.update(language="English")
    node.site.slots.update(sections=["Sport, Local", "Food, Drink"])
    import_module("newsroom.migrations.0006_removed_sites").understand_old_input(apps, None)
    assert Site.objects.get().language == "en"
    assert node.site.slots.get().sections == ["Sport", "Local", "Food, Drink"]
