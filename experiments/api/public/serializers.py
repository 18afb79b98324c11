"""The public endpoints' bodies, for the OpenAPI schema."""

from rest_framework import serializers

from experiments.api.public.event_types import EVENT_TYPES, FALLBACK_CAUSES
from experiments.core.served import Reason
from experiments.serving.picked_articles import BECAUSE
from newsroom import limits


class PickedArticleSerializer(serializers.Serializer[object]):
    id = serializers.CharField()
    title = serializers.CharField(allow_blank=True)
    url = serializers.CharField(allow_blank=True)
    image_url = serializers.CharField(allow_blank=True)
    section = serializers.CharField(allow_blank=True)
    reason = serializers.ChoiceField([reason.name.lower() for reason in Reason], required=False)
    because = serializers.ChoiceField(
        sorted(set(BECAUSE.values())),
        required=False,
        help_text="What lifted it here.",
    )
    variant = serializers.CharField(required=False, help_text="In a headline test.")
    variant_image = serializers.BooleanField(required=False, help_text="It has its own image.")


class SlotPickSerializer(serializers.Serializer[object]):
    token = serializers.CharField(
        required=False, help_text="Send it with every event. Keep it out of URLs."
    )
    order = serializers.CharField(required=False, help_text="With `cache`, in place of the token.")
    ref = serializers.CharField(required=False, help_text="For reading time and credit.")
    bucket = serializers.CharField()
    articles = PickedArticleSerializer(many=True)
    rest = PickedArticleSerializer(many=True, required=False)
    layout = serializers.ListField(child=serializers.CharField(allow_null=True), required=False)
    shapes = serializers.CharField(required=False, help_text="Where not all cards can trade.")
    ids = serializers.DictField(child=serializers.CharField(), required=False, help_text="By link.")
    withdrawn = serializers.ListField(child=serializers.CharField(), required=False)
    unknown = serializers.ListField(child=serializers.CharField(), required=False)


class TestedArticleSerializer(serializers.Serializer[object]):
    id = serializers.CharField()
    url = serializers.CharField(allow_blank=True)
    original_title = serializers.CharField()
    tested = serializers.ListField(child=serializers.ChoiceField(["title", "image"]))
    variant = serializers.CharField()
    title = serializers.CharField(allow_blank=True, help_text="Empty: the card's own stays.")
    image_url = serializers.CharField(allow_blank=True)


class PageTestsSerializer(serializers.Serializer[object]):
    token = serializers.CharField(help_text="For the views and clicks of variants.")
    ref = serializers.CharField()
    articles = TestedArticleSerializer(many=True)


class ForReaderSerializer(serializers.Serializer[object]):
    reader_ignored = serializers.ChoiceField(
        ["guessable", "bad_signature"], required=False, help_text="Why `reader` did not count."
    )


class PicksSerializer(ForReaderSerializer):
    slots = serializers.DictField(child=SlotPickSerializer())
    tests = PageTestsSerializer(required=False)
    unknown_slots = serializers.ListField(child=serializers.CharField(), required=False)
    observe = serializers.BooleanField(required=False)


class EventSerializer(serializers.Serializer[object]):
    type = serializers.ChoiceField(
        list(EVENT_TYPES),
        help_text=" ".join(f"`{name}`: {add.__doc__}" for name, add in EVENT_TYPES.items()),
    )
    token = serializers.CharField(required=False)
    article = serializers.CharField(required=False)
    seconds = serializers.FloatField(required=False, min_value=0)
    ref = serializers.CharField(required=False)
    slot = serializers.CharField(required=False)
    cause = serializers.ChoiceField(FALLBACK_CAUSES, required=False)
    url = serializers.CharField(required=False)
    previous = serializers.CharField(required=False, allow_blank=True)
    previous_url = serializers.CharField(required=False, allow_blank=True)
    source = serializers.CharField(required=False, allow_blank=True)  # type: ignore[assignment]
    region = serializers.CharField(required=False, allow_blank=True)
    name = serializers.CharField(required=False, max_length=limits.CONVERSION_NAME_LENGTH)
    value = serializers.FloatField(required=False, min_value=0, max_value=limits.CONVERSION_VALUE)
    id = serializers.CharField(required=False, allow_blank=True)
    credit = serializers.CharField(required=False, allow_blank=True)
    reader = serializers.CharField(required=False, allow_blank=True)
    signature = serializers.CharField(required=False, allow_blank=True)
    time = serializers.DateTimeField(required=False, help_text="Or Unix seconds.")


class EventsSerializer(serializers.Serializer[object]):
    events = serializers.ListField(child=EventSerializer(), max_length=limits.EVENTS_PER_CALL)


class ReceiptSerializer(serializers.Serializer[object]):
    accepted = serializers.IntegerField()
    rejected = serializers.DictField(child=serializers.IntegerField())


class VisitSerializer(ForReaderSerializer):
    token = serializers.CharField()
    article = serializers.CharField()
