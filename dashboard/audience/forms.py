from typing import Any

from django import forms
from django.http import QueryDict

from experiments.engine.segmentation.attribute_rules import MAX_RULES
from experiments.engine.segmentation.training_config import MAX_SEGMENTS, MAX_THEMES
from experiments.segments.click_history import RANGES
from experiments.segments.reader_retention import HISTORY_DAYS
from newsroom import limits


class NameForm(forms.Form):
    name = forms.CharField(
        max_length=limits.LABEL_LENGTH,
        required=False,
        help_text="The name stays with these readers when the segments are renewed.",
    )


class InterestsForm(forms.Form):
    segments = forms.IntegerField(
        min_value=2,
        max_value=MAX_SEGMENTS,
        initial=10,
        help_text="Fewer segments learn faster. With little traffic, choose 3 to 5.",
    )
    themes = forms.IntegerField(
        min_value=2,
        max_value=MAX_THEMES,
        required=False,
        help_text="Leave empty for 50, or fewer if you have few articles.",
    )
    days = forms.IntegerField(
        label="Days of reading", min_value=1, max_value=HISTORY_DAYS, initial=14
    )
    daily = forms.BooleanField(label="Renew every night", required=False, initial=True)


class NewInterestsForm(InterestsForm):
    key = forms.ChoiceField(label="Group readers by")
    field_order = ["key"]

    def __init__(self, data: QueryDict | None, choices: list[tuple[str, str]]) -> None:
        super().__init__(data)
        self.fields["key"].choices = choices  # type: ignore[attr-defined]


class RulesForm(forms.Form):
    name = forms.CharField(max_length=limits.LABEL_LENGTH - len("rules:"))
    rules = forms.CharField(
        widget=forms.Textarea({"rows": 5}),
        max_length=MAX_RULES * 500,
        initial="Women up to 28: gender = female and age <= 28\nEverybody else:",
        help_text="One segment a line: its name, a colon and its conditions. The first line that "
        "fits a reader counts. For two equal halves, write age <= median and age > median.",
    )

    def clean_rules(self) -> list[dict[str, str]]:
        rules = []
        for line in filter(str.strip, self.cleaned_data["rules"].splitlines()):
            name, colon, when = (part.strip() for part in line.partition(":"))
            if not (name and colon):
                raise forms.ValidationError(
                    f"“{line}” needs a name and a colon before its conditions."
                )
            rules.append({"name": name, "when": when})
        return rules


def _bounded(name: str, label: str, **more: Any) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, min_value=RANGES[name][0], max_value=RANGES[name][1], **more
    )


class SelectionForm(forms.Form):
    days = _bounded("days", "Days of reading")
    reader_clicks = _bounded("reader_clicks", "Fewest topics per reader")
    topic_clicks = _bounded("topic_clicks", "Fewest readers per topic")
    sample = _bounded(
        "sample", "Readers to compare", help_text="Twice as many take four times as long."
    )
