"""What editors fill in to design, ramp and decide an experiment."""

from typing import Any, cast

from django import forms
from django.http import QueryDict

from experiments.abtests.designs import MAX_BUCKETS, MAX_WEIGHT
from experiments.abtests.presets import PRESETS
from experiments.core.segmentation_keys import GENERAL
from experiments.engine.policies import POLICY_LABELS, POLICY_SETTINGS, policy_settings
from experiments.models import Bucket, Experiment
from newsroom import limits
from newsroom.forms import ChangesOnly
from newsroom.models import Site, Slot

SPARE_BUCKETS = 1
_OWN = ("name", "policy", "segmentation", "personal", "weight")  # as a bucket stores them


class SlotChoiceForm(forms.Form):
    slot = forms.ModelChoiceField(Slot.objects.none(), empty_label=None)

    def __init__(self, site: Site, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        cast("forms.ModelChoiceField[Slot]", self.fields["slot"]).queryset = site.slots.all()


class NewExperimentForm(SlotChoiceForm):
    preset = forms.ChoiceField(
        label="Design",
        choices=[(name, preset.label) for name, preset in PRESETS.items()],
        initial="editors",
        help_text="A starting point: you can change the buckets before it starts.",
    )
    name = forms.CharField(max_length=limits.LABEL_LENGTH, required=False, label="Name (optional)")


class PlanForm(SlotChoiceForm):
    lift = forms.FloatField(label="Lift to find, in %", min_value=0.1, max_value=1000, initial=10)
    buckets = forms.IntegerField(min_value=2, max_value=MAX_BUCKETS, initial=2)
    daily_views = forms.IntegerField(
        label="Page views a day",
        required=False,
        min_value=1,
        max_value=10**10,
        help_text="Empty: as last week.",
    )
    ctr = forms.FloatField(
        label="Clicks per 100 page views",
        required=False,
        min_value=0.001,
        max_value=100,
        help_text="Empty: as last week.",
    )

    def plan(self) -> dict[str, Any]:
        data = self.cleaned_data
        return {**data, "lift": data["lift"] / 100, "ctr": data["ctr"] and data["ctr"] / 100}


class DesignForm(ChangesOnly, forms.Form):
    name = forms.CharField(max_length=limits.LABEL_LENGTH)
    margin = forms.FloatField(
        label="Smallest difference that matters, in %", min_value=0.1, max_value=50
    )


class BucketForm(ChangesOnly, forms.Form):
    name = forms.CharField(max_length=limits.SLOT_NAME_LENGTH, required=False)
    policy = forms.ChoiceField(label="Ordered by", choices=POLICY_LABELS.items(), initial="auto")
    segmentation = forms.ChoiceField(label="Reader segments", required=False)
    personal = forms.BooleanField(
        label="Personal ranking", required=False, help_text="Only where the order is automatic."
    )
    weight = forms.FloatField(min_value=0, max_value=MAX_WEIGHT, initial=1)
    learns_from = forms.CharField(
        label="Shows the best story of",
        required=False,
        help_text="Another bucket's name; for “Best so far”.",
    )

    def __init__(self, segmentations: dict[str, str], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        cast(forms.ChoiceField, self.fields["segmentation"]).choices = segmentations.items()
        for name, setting in POLICY_SETTINGS.items():
            field = forms.BooleanField if setting.is_switch else forms.FloatField
            self.fields[name] = field(
                label=setting.label,
                help_text=setting.help,
                initial=setting.default if setting.is_switch else None,
                required=False,
            )

    def number_settings(self) -> list[forms.BoundField]:
        return [self[name] for name, setting in POLICY_SETTINGS.items() if not setting.is_switch]

    def switch_settings(self) -> list[forms.BoundField]:
        return [self[name] for name, setting in POLICY_SETTINGS.items() if setting.is_switch]

    def design(self) -> dict[str, Any]:
        """Settings that the chosen policy does not take are left over from another, and dropped."""
        data = self.cleaned_data
        takes = policy_settings(data["policy"])
        settings = {key: data[key] for key in takes if data.get(key) not in (None, takes[key])}
        return {key: data[key] for key in (*_OWN, "learns_from")} | {"settings": settings}


def bucket_forms(experiment: Experiment, data: QueryDict | None) -> list[BucketForm]:
    """The control first, and a spare one last."""
    slot = experiment.slot
    buckets = sorted(experiment.buckets.all(), key=lambda bucket: not bucket.control)
    choices = {"": "None", GENERAL: "General interests", "hot": "Hot topics"}
    choices |= {f"section:{name}": f"Within {name}" for name in slot.sections}
    choices |= {bucket.segmentation: bucket.segmentation for bucket in buckets} | choices
    choices |= {found.key: str(found) for found in slot.site.segmentations.all()}
    initials: list[dict[str, Any]] = [_initial(bucket) for bucket in buckets]
    usual = {"segmentation": slot.segmentation, "personal": slot.personal}
    initials += [usual | {"weight": buckets[-1].weight}] * SPARE_BUCKETS
    return [
        BucketForm(choices, data, prefix=f"b{index}", initial=initial)
        for index, initial in enumerate(initials[:MAX_BUCKETS])
    ]


def _initial(bucket: Bucket) -> dict[str, Any]:
    own = {key: getattr(bucket, key) for key in _OWN}
    return {**own, **bucket.settings, "learns_from": str(bucket.learns_from or "")}


class RampForm(ChangesOnly, forms.Form):
    def __init__(self, experiment: Experiment, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._names = {}
        for bucket, share in experiment.split().items():
            if bucket.control:
                self._control = bucket.name
                continue
            self._names[f"share_{bucket.pk}"] = bucket.name
            self.fields[f"share_{bucket.pk}"] = forms.FloatField(
                label=f"{bucket}, in %", min_value=0, max_value=99, initial=f"{100 * share:.3g}"
            )

    def weights(self) -> dict[str, float]:
        weights = {name: self.cleaned_data[field] for field, name in self._names.items()}
        if sum(weights.values()) > 99:
            raise forms.ValidationError(f"Leave at least 1% for {self._control}.")
        return weights | {self._control: 100 - sum(weights.values())}


class DecideForm(forms.Form):
    winner = forms.ChoiceField(widget=forms.RadioSelect)

    def __init__(self, choices: dict[str, str], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        cast(forms.ChoiceField, self.fields["winner"]).choices = choices.items()
