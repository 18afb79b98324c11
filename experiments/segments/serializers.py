"""The bodies of the segment endpoints."""

from typing import Any

from rest_framework import serializers as s

from experiments.engine.segmentation.attribute_rules import MAX_RULES


class SegmentRuleSerializer(s.Serializer[Any]):
    name = s.CharField(max_length=200)
    when = s.CharField(
        max_length=1000, allow_blank=True, default="", help_text="gender = female and age <= 28"
    )


class SegmentationSettingsSerializer(s.Serializer[Any]):
    segments = s.IntegerField(required=False)
    themes = s.IntegerField(required=False, allow_null=True)
    days = s.IntegerField(required=False)
    daily = s.BooleanField(required=False)
    rules = s.ListField(child=SegmentRuleSerializer(), required=False, max_length=MAX_RULES)


class SegmentationChangeSerializer(SegmentationSettingsSerializer):
    settings = SegmentationSettingsSerializer(required=False, help_text="As a GET gives them.")


class FavouriteSerializer(s.Serializer[Any]):
    id = s.CharField()
    title = s.CharField()
    url = s.CharField()
    times = s.FloatField(help_text="Its rate here over its rate elsewhere.")


class SegmentNameSerializer(s.Serializer[Any]):
    name = s.CharField(allow_blank=True)


class SegmentDetailSerializer(s.Serializer[Any]):
    name = s.CharField(source="segment.name", allow_blank=True)
    number = s.IntegerField(source="segment.number")
    label = s.CharField(source="segment")  # type: ignore[assignment]
    description = s.CharField(source="segment.description")
    readers = s.IntegerField(source="segment.readers")
    themes = s.ListField(source="segment.themes", child=s.DictField())
    favourites = FavouriteSerializer(many=True)


class SegmentationDetailSerializer(s.Serializer[Any]):
    key = s.CharField(source="segmentation.key")
    label = s.CharField(source="segmentation")  # type: ignore[assignment]
    settings = SegmentationSettingsSerializer(source="segmentation")
    training = s.BooleanField()
    problem = s.CharField(
        source="segmentation.problem", help_text="Why the last run published nothing."
    )
    version = s.IntegerField(source="version.pk", allow_null=True)
    published_at = s.DateTimeField(allow_null=True)
    engine = s.CharField(source="report.engine", allow_null=True)
    readers = s.IntegerField()
    trained_readers = s.IntegerField(source="report.trained_readers", allow_null=True)
    articles = s.IntegerField(source="report.articles", allow_null=True)
    worth = s.DictField(
        source="report.worth", allow_null=True, help_text="The test on held-out clicks."
    )
    medians = s.DictField()
    segments = SegmentDetailSerializer(many=True)
    themes = s.ListField(child=s.DictField())
    perplexity = s.ListField(child=s.DictField())


class ThemeDetailSerializer(s.Serializer[Any]):
    theme = s.IntegerField()
    words = s.ListField(child=s.CharField())
    demand = s.FloatField(help_text="Its share of reads.")
    supply = s.FloatField(help_text="Its share of the articles published in the same days.")
    trend = s.ListField(child=s.FloatField(allow_null=True), help_text="One value for each day.")


class ThemeReportSerializer(s.Serializer[Any]):
    days = s.ListField(child=s.DateField())
    window_days = s.IntegerField(allow_null=True)
    published_articles = s.IntegerField()
    themes = ThemeDetailSerializer(many=True)


class ClickSelectionSerializer(s.Serializer[Any]):
    days = s.IntegerField(required=False)
    reader_clicks = s.IntegerField(required=False)
    topic_clicks = s.IntegerField(required=False)
    sample = s.IntegerField(required=False)
    cutoffs = s.ListField(child=s.FloatField(), required=False, max_length=20)


class ClickClustersSerializer(ClickSelectionSerializer):
    problem = s.CharField()
    computed_at = s.DateTimeField(required=False)
    readers = s.IntegerField(required=False)
    topics = s.IntegerField(required=False)
    age_bands = s.ListField(child=s.IntegerField(), required=False)
    linkages = s.DictField(required=False, help_text="A dendrogram and cuts for each linkage.")
