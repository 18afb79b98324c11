import pytest
from django.core.exceptions import ValidationError

from newsroom.validators import allowed_origin, origin_allowed

ALLOWED = {"https://*.example.com", "http://*.test.example:8000", "https://other.example"}


@pytest.mark.parametrize(
    "origin",
    [
        "https://www.example.com",
        "https://a.b.example.com",
        "http://www.test.example:8000",
        "https://other.example",
    ],
)
def test_a_wildcard_allows_subdomains(origin):
    assert origin_allowed(origin, ALLOWED)


@pytest.mark.parametrize(
    "origin",
    [
        "https://example.com",
        "https://evil-example.com",
        "https://www.example.com.evil.org",
        "https://evil.org/.example.com",
        "https://.example.com",
        "https://*.example.com",
        "http://www.example.com",
        "https://www.example.com:8443",
        "https://www.example.com\n",
        "http://www.test.example",
        "https://www.other.example",
        "null",
        "",
    ],
)
def test_a_wildcard_allows_nothing_else(origin):
    assert not origin_allowed(origin, ALLOWED)


@pytest.mark.parametrize(
    "text",
    [
        "*",
        "https://*",
        "https://*.com",
        "https://*.com.",
        "https://*.co.uk",
        "https://*.0.0.1",
        "https://*example.com",
        "https://www.*.example.com",
        "https://a.example;b.example",
    ],
)
def test_origins_that_are_too_wide_or_match_nothing_are_refused(text):
    with pytest.raises(ValidationError):
        allowed_origin(text)


def test_a_wildcard_is_normalised_like_any_origin():
    assert allowed_origin("HTTPS://*.Bücher.example:443/") == "https://*.xn--bcher-kva.example"
    assert allowed_origin("http://[::1]:8000") == "http://[::1]:8000"
