"""The bodies of the segment and insight endpoints."""

from rest_framework import serializers as s

from experiments.engine.segmentation.attribute_rules import MAX_RULES


class SegmentRule(s.Serializer):
    name = s.CharField(max_length=200)
    when = s.CharField(
        max_length=1000, allow_blank=True, default="", help_text="gender = female and age <= 28"
    )


class SegmentationSettings(s.Serializer):
    segments = s.IntegerField(required=False)
    themes = s.IntegerField(required=False, allow_null=True)
    days = s.IntegerField(required=False)
    daily = s.BooleanField(required=False)
    rules = s.ListField(child=SegmentRule(), required=False, max_length=MAX_RULES)


class Favourite(s.Serializer):
    id = s.CharField()
    title = s.CharField()
    url = s.CharField()
    times = s.FloatField(help_text="Its rate here over its rate elsewhere.")


class SegmentName(s.Serializer):
    name = s.CharField(allow_blank=True)


class SegmentDetail(SegmentName):
    number = s.IntegerField()
    label = s.CharField()  # type: ignore[assignment]
    description = s.CharField()
    readers = s.IntegerField()
    themes = s.ListField(child=s.DictField())
    favourites = Favourite(many=True)


class SegmentationDetail(s.Serializer):
    key = s.CharField()
    label = s.CharField()  # type: ignore[assignment]
    settings = SegmentationSettings()
    training = s.BooleanField()
    problem = s.CharField(help_text="Why the last run published nothing.")
    version = s.IntegerField(allow_null=True)
    published_at = s.DateTimeField(allow_null=True)
    engine = s.CharField(allow_null=True)
    readers = s.IntegerField()
    trained_readers = s.IntegerField(allow_null=True)
    articles = s.IntegerField(allow_null=True)
    worth = s.DictField(allow_null=True, help_text="The test on held-out clicks.")
    medians = s.DictField()
    segments = SegmentDetail(many=True)
    themes = s.ListField(child=s.DictField())
    perplexity = s.ListField(child=s.DictField())


class ThemeDetail(s.Serializer):
    theme = s.IntegerField()
    words = s.ListField(child=s.CharField())
    demand = s.FloatField(help_text="Its share of reads.")
    supply = s.FloatField(help_text="Its share of the articles published in the same days.")
    trend = s.ListField(child=s.FloatField(allow_null=True), help_text="One value for each day.")


class ThemeReport(s.Serializer):
    days = s.ListField(child=s.DateField())
    window_days = s.IntegerField(allow_null=True)
    published_articles = s.IntegerField()
    themes = ThemeDetail(many=True)


class ClickSelection(s.Serializer):
    days = s.IntegerField(required=False)
    reader_clicks = s.IntegerField(required=False)
    topic_clicks = s.IntegerField(required=False)
    sample = s.IntegerField(required=False)
    cutoffs = s.ListField(child=s.FloatField(), required=False, max_length=20)


class ClickClusters(ClickSelection):
    problem = s.CharField()
    computed_at = s.DateTimeField(required=False)
    readers = s.IntegerField(required=False)
    topics = s.IntegerField(required=False)
    age_bands = s.ListField(child=s.IntegerField(), required=False)
    linkages = s.DictField(required=False, help_text="A dendrogram and cuts for each linkage.")
