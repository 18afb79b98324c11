from django import forms

from experiments.headlines import actions


class VariantsForm(forms.Form):
    titles = forms.CharField(
        label="Other headlines",
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text=f"One on each line; up to {actions.MAX_VARIANTS} headlines and images in all.",
    )
    images = forms.CharField(
        label="Other images (optional)",
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="One address on each line. Each is shown with the original headline.",
    )
    hours = forms.TypedChoiceField(
        label="Decide within",
        choices=[(2, "2 hours"), (6, "6 hours"), (24, "A day"), (72, "3 days"), (168, "A week")],
        coerce=int,
        initial=int(actions.HOURS),
        help_text="About as long as the story will be on the page. A clear winner ends it sooner.",
    )

    def variants(self) -> list[dict[str, str]]:
        return [
            {key: line.strip()}
            for field, key in (("titles", "title"), ("images", "image_url"))
            for line in self.cleaned_data[field].splitlines()
            if line.strip()
        ]
