from typing import cast

from django import forms
from django.http import QueryDict

from experiments.engine.policies import POLICY_LABELS
from experiments.models import Study
from experiments.whatif.random_sample import sample_progress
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
    """For the slots whose logs can answer, and the policies that they do not run."""

    policy = forms.ChoiceField()
    lead = (
        "Estimates what another policy would have earned from your real readers in the last 30 "
        "days, against what the slot runs now. It needs a sample of random picks."
    )

    def __init__(self, site: Site, data: QueryDict | None) -> None:
        super().__init__(site, data)
        progress = {slot: sample_progress(slot) for slot in site.slots.all()}
        self.ready = [slot for slot, share in progress.items() if share >= 1]
        self.waiting = [(slot, share) for slot, share in progress.items() if share < 1]
        slots = site.slots.filter(pk__in=[slot.pk for slot in self.ready])
        cast("forms.ModelChoiceField[Slot]", self.fields["slot"]).queryset = slots
        running = {slot.policy for slot in self.ready}
        cast(forms.ChoiceField, self.fields["policy"]).choices = sorted(
            ((name, label) for name, label in POLICY_LABELS.items() if {name} != running),
            key=lambda choice: choice[0] in running,
        )

    def clean(self) -> None:
        slot = self.cleaned_data.get("slot")
        if slot and slot.policy == self.cleaned_data.get("policy"):
            self.add_error("policy", f"{slot} runs this now. Choose another to compare it with.")


FORMS: dict[str, type[StudyForm]] = {
    Study.Kind.SIMULATE: SimulateForm,
    Study.Kind.TUNE: StudyForm,
    Study.Kind.REPLAY: ReplayForm,
}
