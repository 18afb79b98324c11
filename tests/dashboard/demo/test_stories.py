import pytest

from dashboard.demo import stories

pytestmark = pytest.mark.once


def test_two_weeks_of_stories_are_whole_and_distinct():
    drafts = [*map(stories.draft, range(450)), *stories.big_stories().values()]
    assert (
        len({draft.id for draft in drafts}) == len({draft.title for draft in drafts}) == len(drafts)
    )
    for draft in drafts:
        assert "{" not in draft.title + draft.text
        assert draft.text.count("\n\n") == 3
        assert stories.truth_about(draft.id) == draft


def test_numbering_goes_on_whatever_else_was_published():
    assert stories.next_number([stories.draft(41).id, "port-wreck", "mine-900"]) == 42
