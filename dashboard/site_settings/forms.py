from django import forms

from newsroom import limits
from newsroom.intake.fetch import FetchError, check_url

GRACES = {24: "For a day", 168: "For a week", 1: "For an hour", 0: "Not at all: it has leaked"}


class SiteForm(forms.Form):
    name = forms.CharField(max_length=limits.LABEL_LENGTH)
    time_zone = forms.CharField(
        max_length=64,
        widget=forms.TextInput({"list": "zones"}),
        help_text="Such as Europe/Amsterdam. Every time and day here follows it.",
    )
    language = forms.CharField(max_length=32, help_text="Of the articles: English, nl, Polski…")
    origins = forms.CharField(
        label="Addresses of your site",
        required=False,
        max_length=20_000,
        widget=forms.Textarea({"rows": 3}),
        help_text="One a line, such as https://www.example.com. Only pages there get picks.",
    )
    observe_only = forms.BooleanField(
        label="Only observe",
        required=False,
        help_text="Count the editors’ order and change nothing.",
    )

    def clean_origins(self) -> list[str]:
        return str(self.cleaned_data["origins"]).replace(",", " ").split()


class WebhookForm(forms.Form):
    webhook_url = forms.CharField(
        label="Address",
        required=False,
        max_length=limits.URL_LENGTH,
        widget=forms.URLInput({"autofocus": True}),
        help_text="An incoming webhook of Slack, Mattermost or your own. Empty: no alerts.",
    )

    def clean_webhook_url(self) -> str:
        if address := str(self.cleaned_data["webhook_url"]):
            try:
                check_url(address)
            except FetchError as error:
                raise forms.ValidationError(str(error)) from None
        return address


class GraceForm(forms.Form):
    hours = forms.TypedChoiceField(
        label="The old key keeps working", choices=list(GRACES.items()), coerce=int
    )
