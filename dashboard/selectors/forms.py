from urllib.parse import urlsplit

from django import forms
from django.http import QueryDict

from newsroom import limits
from newsroom.forms import ChangesOnly, LinesField
from newsroom.models import Site, SlotSelectors
from newsroom.models.selectors import SELECTOR_LENGTH, page_path, validate_selector
from newsroom.validators import origin_allowed, validate_http_url

STORED = ("pages", "list", "card", "headline", "keep")


def _selector(label: str, help_text: str, required: bool = True) -> forms.CharField:
    return forms.CharField(
        label=label,
        help_text=help_text,
        required=required,
        max_length=SELECTOR_LENGTH,
        validators=[validate_selector],
        widget=forms.TextInput({"autocapitalize": "off", "spellcheck": "false"}),
    )


class SelectorsForm(ChangesOnly, forms.Form):
    pages = LinesField(
        label="On these pages",
        help_text="One a line: / for the front page, /sport/* for all under it.",
    )
    list = _selector("The list", "A CSS selector, such as #top-stories.")
    card = _selector("Each card in it", "Such as article, or li.teaser.")
    headline = _selector("A card’s headline", "Such as h3 .title. Empty: it is found.", False)
    keep = forms.CharField(
        label="Classes that stay with the position",
        help_text="Such as lead, if that class is all that makes the first card larger.",
        required=False,
        max_length=SELECTOR_LENGTH,
    )

    def __init__(self, data: QueryDict | None, selectors: SlotSelectors) -> None:
        super().__init__(data, initial={name: getattr(selectors, name) for name in STORED})

    def clean_pages(self) -> object:
        try:
            return [*dict.fromkeys(map(page_path, self.cleaned_data["pages"]))]
        except ValueError:
            raise forms.ValidationError("Give paths, such as /sport/*.") from None

    def clean_keep(self) -> str:
        return " ".join(self.cleaned_data["keep"].replace(".", " ").replace(",", " ").split())


class AddressForm(forms.Form):
    address = forms.CharField(
        label="Check against",
        max_length=limits.URL_LENGTH,
        validators=[validate_http_url],
        required=False,
    )

    def __init__(self, data: QueryDict | None, site: Site, pages: list[str]) -> None:
        origin = next((origin for origin in site.origins if "*" not in origin), "")
        super().__init__(data, initial={"address": origin and origin + pages[0].partition("*")[0]})
        self._origins = site.origins

    def clean_address(self) -> str:
        if not (address := str(self.cleaned_data["address"])):
            raise forms.ValidationError("Give the address of one of these pages.")
        parts = urlsplit(address)
        if not origin_allowed(f"{parts.scheme}://{parts.netloc}".lower(), self._origins):
            raise forms.ValidationError("This is not at one of your site’s addresses, in Settings.")
        return address
