from importlib import import_module

import pytest
from django.db import connection

from experiments.core.queries import Total, listed
from experiments.core.served import Served, Shown
from experiments.models import StoryDay


@pytest.mark.django_db
def test_totals_keep_their_columns_types_and_a_list_may_hold_any_text():
    odd = ['a"b', "c,d", "%s", "7", "é'"]
    StoryDay.objects.bulk_create(
        StoryDay(slot_id=1, time=0, article=article, views=2**40, seconds=0.5)
        for article in [*odd, "other"]
    )
    wanted = StoryDay.objects.filter(article__in=listed([*odd, *map(str, range(10, 40_000))]))
    views, seconds = wanted.aggregate(Total("views"), Total("seconds")).values()
    assert (views, type(views), seconds) == (5 * 2**40, int, 2.5)
    assert not StoryDay.objects.filter(article__in=listed([]))


def test_the_quick_reading_of_a_picks_candidates_agrees_with_the_full_one():
    text = Served(1, 2, 3, 4, 1, -(2**47), [Shown("a,b", 0.5, 0)]).untraced()
    assert Served.candidates_of(text) == Served.parse(text).candidates == -(2**47)


@pytest.mark.django_db
@pytest.mark.once
@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite clusters them.")
def test_no_later_migration_has_undone_the_clustering_of_the_rollups():
    clustered = import_module("experiments.migrations.0014_cluster_rollups").TABLES
    with connection.cursor() as cursor:
        cursor.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%WITHOUT ROWID'")
        assert {name for (name,) in cursor} == {f"experiments_{name}" for name in clustered}
        indexes = connection.introspection.get_constraints(cursor, StoryDay._meta.db_table)
    assert indexes[StoryDay._meta.indexes[0].name]["columns"] == ["article", "time"]
