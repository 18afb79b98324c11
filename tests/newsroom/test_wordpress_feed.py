"""A real WordPress without the plug-in: its feed or its API is all that Abovefold has."""

import pytest
from django.core.management import call_command

from tests.harness.feeds import check_now, poll_now
from tests.harness.services import Missing
from tests.harness.wordpress import WordPress

pytestmark = [pytest.mark.slow, pytest.mark.once]
FATES = {
    "trash": {"post_status": "trash"},
    "draft": {"post_status": "draft"},
    "private": {"post_status": "private"},
    "later": {"post_status": "future", "post_date_gmt": "2099-01-01 00:00:00"},
}


@pytest.fixture
def wordpress(tmp_path):
    try:
        with WordPress(tmp_path / "wordpress") as running:
            yield running
    except Missing as missing:
        pytest.skip(str(missing))


def test_what_is_taken_offline_goes_and_what_stays_has_its_picture(
    node, wordpress, settings, tmp_path
):
    settings.ALLOW_PRIVATE_URLS = True
    details = {
        "_thumbnail_id": wordpress.picture(),
        "tags_input": ["ferry"],
        "post_excerpt": "Short",
    }
    stays = str(wordpress.post("Ann's plan -- & more", ["Local", "Sport"], **details))
    posts = {fate: wordpress.post(fate) for fate in FATES}
    wordpress.edit(int(stays))  # as the latest change, it keeps the feed's ETag the same
    sites = {"/feed/": node, "/wp-json/wp/v2/posts": node.another_site()}

    def shown(api):
        poll_now(api.site)
        check_now(api.site, 3)
        node.sync()
        return sorted(api.shown())

    for path, api in sites.items():
        api.put_slot(size=10)
        api.put_slot("sport", sections=["sport"])
        api.cms("POST", "feeds", {"url": wordpress.url + path, "id_from": "number"})
        assert len(shown(api)) == 5
        assert api.shown("sport") == [stays]
        api.cms("POST", "slots/top/pins", {"article": str(posts["trash"])})
        found = api.site.articles.get(cms_id=stays)
        assert (found.title, found.teaser) == ("Ann’s plan — & more", "Short")
        assert (found.sections, found.tags, found.authors) == (
            ["Local", "Sport"],
            ["ferry"],
            ["chief"],
        )
        assert f"{found.image_url} 1200w" in found.image_srcset and "150w" not in found.image_srcset

    for fate, fields in FATES.items():
        wordpress.edit(
            posts[fate], post_date=fields.get("post_date_gmt", ""), edit_date=True, **fields
        )
    assert [shown(api) for api in sites.values()] == [[stays]] * 2

    export = wordpress.php(
        "require ABSPATH . 'wp-admin/includes/export.php';"
        "ob_start(); export_wp(); return ob_get_clean();"
    )
    (tmp_path / "export.xml").write_text(export)
    archive = node.another_site("Archive").site
    call_command("import_articles", str(tmp_path / "export.xml"), site=archive.slug)
    assert archive.articles.get().image_url == found.image_url

    wordpress.edit(posts["draft"], post_status="publish")
    assert [shown(api) for api in sites.values()] == [sorted([stays, str(posts["draft"])])] * 2
