"""In the admin, a time is its site's, also for a member of sites in different zones."""

from datetime import UTC, datetime

import pytest
from django.contrib.admin.models import LogEntry

from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site
from newsroom.models import Member, Pin

ADD = "/admin/newsroom/pin/add/"


@pytest.mark.slow
def test_a_pin_until_six_ends_at_six_in_its_sites_zone(desk, client, member):
    configure_site(OPERATOR, desk.site, time_zone="Asia/Kolkata")
    user, rival = member(desk.site), desk.another_site()
    Member.objects.create(site=rival.site, user=user)
    client.force_login(user)
    article = desk.site.articles.first()

    assert f'href="?site={desk.site.pk}"' in client.get(ADD).text
    for query in ({"site": desk.site.pk}, {"article": article.pk}):
        page = client.get(ADD, query)
        assert "Asia/Kolkata time" in page.text and "UTC time" not in page.text
        assert list(page.context["adminform"].form.fields["slot"].queryset) == [desk.slot]
    form = {"article": article.pk, "slot": desk.slot.pk, "position": 1}
    client.post(ADD, {**form, "until_0": "2099-01-01", "until_1": "18:00"})
    made = Pin.objects.get()
    assert made.until == datetime(2099, 1, 1, 12, 30, tzinfo=UTC)

    assert "1 Jan 2099, 18:00 IST" in client.get("/admin/newsroom/pin/").text
    LogEntry.objects.update(action_time=made.until)
    for view in ("change", "history"):
        text = client.get(f"/admin/newsroom/pin/{made.pk}/{view}/").text
        assert "Times are Asia/Kolkata time" in text and "6 p.m." in text
