"""Performance by section."""

import time

from newsroom.models import SectionMove
from tests.harness.past_views import past_views

DAY = 86400


def views(person, period):
    rows = person.get("performance", range=period).context["cuts"][0].rows
    return {row[0]: row[1] for row in rows}


def test_spellings_of_a_section_are_one_row(node, editor):
    for article, section, count in (("a", "sport", 10), ("b", "Sport", 30), ("c", "", 5)):
        node.put_article(article, section=section)
        past_views(node.slot, time.time() - DAY, [article], count, 1)
    assert views(editor, "7") == {"Sport": 40, "No section": 5}


def test_moving_an_article_leaves_past_days_alone(node, editor):
    now = time.time()
    node.put_article("a", section="Local")
    past_views(node.slot, now - 3 * DAY, ["a"], 10, 1)
    node.put_article("a", section="Sport")
    SectionMove.objects.update(time=now - 2 * DAY)
    past_views(node.slot, now - DAY, ["a"], 20, 1)
    node.put_article("a", section="sport")
    node.put_article("a", section="News")
    past_views(node.slot, time.time(), ["a"], 40, 1)
    assert views(editor, "7") == {"Local": 10, "sport": 20, "News": 40}
    assert views(editor, "yesterday") == {"sport": 20}
