from typing import cast

from django import forms
from django.http import QueryDict

from experiments.engine.policies import POLICY_LABELS
from experiments.models import Study
from newsroom import limits
from newsroom.models import Site, Slot

AS_NOW = "Empty: as it is now."


class StudyForm(forms.Form):
    slot = forms.ModelChoiceField(Slot.objects.none(), empty_label=None)
    lead = (
        "Builds a simulated newsroom from the slot's last seven days, and searches the settings "
        "of the simpler policies for one that beats the automatic policy."
    )

    def __init__(self, site: Site, data: QueryDict | None) -> None:
        super().__init__(data, label_suffix="")
        cast("forms.ModelChoiceField[Slot]", self.fields["slot"]).queryset = site.slots.all()


class SimulateForm(StudyForm):
    views_per_day = forms.IntegerField(
        label="Page views a day",
        required=False,
        min_value=100,
        max_value=5_000_000,
        help_text=AS_NOW,
    )
    pool = forms.IntegerField(
        label="Stories competing", required=False, min_value=2, max_value=200, help_text=AS_NOW
    )
    positions = forms.IntegerField(
        required=False, min_value=1, max_value=limits.POSITIONS, help_text=AS_NOW
    )
    lead = (
        "Runs every policy in a simulated newsroom like yours. Try it with more readers, more "
        "stories to choose from, or a longer list."
    )


class ReplayForm(StudyForm):
    policy = forms.ChoiceField(choices=list(POLICY_LABELS.items()))
    days = forms.TypedChoiceField(
        label="Period",
        coerce=int,
        initial=7,
        choices=[(1, "The last 24 hours"), (7, "The last 7 days"), (30, "The last 30 days")],
    )
    lead = (
        "Estimates what another policy would have earned from your real readers. It works best "
        "when some of them were shown random picks."
    )


FORMS: dict[str, type[StudyForm]] = {
    Study.Kind.SIMULATE: SimulateForm,
    Study.Kind.TUNE: StudyForm,
    Study.Kind.REPLAY: ReplayForm,
}
