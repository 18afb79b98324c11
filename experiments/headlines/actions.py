"""Testing an article's headline and image."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from experiments.headlines import rounds
from experiments.headlines.reports import result_text
from experiments.models import HeadlineTest, Variant
from experiments.models.headlines import KEEP_WINNER
from newsroom.actions.base import SYSTEM, Actor, Conflict, changing, record
from newsroom.actions.consequences import consequence
from newsroom.models import Article, Site
from newsroom.wording import counted

Status = HeadlineTest.Status
MAX_VARIANTS = 10  # besides the original
MAX_WITH_REMOVED = 50
HOURS, MIN_HOURS, MAX_HOURS = 24.0, 0.1, 720.0


def add_variants(
    actor: Actor, article: Article, variants: Sequence[Mapping[str, str]], hours: float = HOURS
) -> HeadlineTest:
    """Join the article's running test, or start one that lasts at most `hours`."""
    if not MIN_HOURS <= hours <= MAX_HOURS:
        raise ValidationError({"hours": f"Choose from {MIN_HOURS:g} to {MAX_HOURS:g} hours."})
    with changing(actor, article.site):
        article.refresh_from_db()
        if article.absence:
            raise Conflict({"article": f"This article is {article.absence}."})
        now = timezone.now()
        test = article.headline_tests.filter(serving=True).first()
        incumbent = incumbent_of(article)
        if test and (test.corrected or test.status != Status.RUNNING):
            _retire(test)
            test = None
        if test is None:
            test = HeadlineTest.objects.create(
                article=article,
                title=article.title,
                created_by=actor.name,
                started_at=now,
                deadline=max(now, article.published_at or now) + timedelta(hours=hours),
                rounds=[int(now.timestamp())],
            )
            Variant.objects.create(test=test, number=0)
        elif now >= test.deadline:
            raise Conflict({"article": "Its test is just ending. Try again in a moment."})
        test.image_url = article.image_url
        added = _validated_variants(test, variants)
        if incumbent:
            _carry_over(incumbent, added)
        Variant.objects.bulk_create(added)
        test.has_images |= any(variant.image_url for variant in added)
        test.head_start = None
        test.save()
        rounds.next_round(test, now)
        count = counted(len(variants), "variant")
        record(actor, article.site, "add_variants", f"Added {count} to “{article}”", test=test.pk)
        return test


def incumbent_of(article: Article) -> Variant | None:
    """The variant that readers get since an earlier test, and that a new one has to beat."""
    test = article.headline_tests.filter(HeadlineTest.UNCORRECTED, serving=True).first()
    return test.kept if test else None


def _carry_over(incumbent: Variant, added: list[Variant]) -> None:
    title, image_url, last = incumbent.title, incumbent.image_url, added[-1]
    same = next((v for v in added if (v.title, v.image_url) == (title, image_url)), None)
    if same is None:
        same = Variant(test=last.test, number=last.number + 1, title=title, image_url=image_url)
        added.append(same)
    same.earlier_lift = incumbent.lift or 0.0


def _validated_variants(test: HeadlineTest, wanted: Sequence[Mapping[str, str]]) -> list[Variant]:
    existing = list(test.variants.all())
    live = [(v.title, v.image_url) for v in existing if not v.removed]
    if not wanted:
        raise ValidationError({"variants": "Give at least one other headline or image."})
    if len(live) - 1 + len(wanted) > MAX_VARIANTS or len(existing) + len(wanted) > MAX_WITH_REMOVED:
        message = f"A test has at most {MAX_VARIANTS} variants besides the original."
        raise ValidationError({"variants": message})
    variants = []
    for index, given in enumerate(wanted):
        title, image_url = " ".join(given.get("title", "").split()), given.get("image_url", "")
        variant = Variant(
            test=test,
            number=len(existing) + index,
            title="" if title == test.title else title,
            image_url="" if image_url == test.image_url else image_url,
        )
        try:
            variant.clean_fields()
        except ValidationError as error:
            faults = (f"{name}: {texts[0]}" for name, texts in error.message_dict.items())
            raise ValidationError({"variants": f"Number {index + 1}, {' '.join(faults)}"}) from None
        if (variant.title, variant.image_url) in live:
            message = f"Number {index + 1} is the same as the original or another variant."
            raise ValidationError({"variants": message})
        live.append((variant.title, variant.image_url))
        variants.append(variant)
    return variants


def _variant(test: HeadlineTest, number: int, field: str) -> Variant:
    for variant in test.variants.filter(removed=False):
        if variant.number == number:
            return variant
    raise ValidationError({field: f"This test has no variant {number}."})


def remove_variant(actor: Actor, test: HeadlineTest, number: int) -> None:
    with changing(actor, test.article.site):
        test.refresh_from_db()
        if test.status != Status.RUNNING:
            raise Conflict({"status": "This test is over."})
        variant = _variant(test, number, "number")
        if not variant.number:
            raise ValidationError({"number": "The original stays. Correct it in the CMS instead."})
        variant.removed, variant.share, variant.chance_best = True, 0, None
        variant.save()
        if test.variants.filter(removed=False).count() > 1:
            rounds.next_round(test, timezone.now())
        else:
            consequence("Only the original is left, so the test ends.")
            rounds.end(test, Status.STOPPED, timezone.now())
        summary = f"Removed variant {number} from “{test}”"
        record(actor, test.article.site, "remove_variant", summary, test=test.pk)


def why_final(test: HeadlineTest) -> str:
    """Why none of its variants can be chosen any more; empty while one can."""
    if test.corrected or test.status == Status.RETIRED:
        return "The article was corrected, so these variants are retired."
    if test.article.headline_tests.first() != test:
        return "The article has a newer test."
    if test.ended_at and test.ended_at < timezone.now() - KEEP_WINNER:
        return f"This test ended over {KEEP_WINNER.days} days ago."
    return ""


def stop_test(actor: Actor, test: HeadlineTest, keep: int = 0) -> None:
    """End a test, or overrule how it ended: readers get variant `keep`, by default the original."""
    with changing(actor, test.article.site):
        test.refresh_from_db()
        variant = _variant(test, keep, "keep")
        if why := why_final(test):
            raise Conflict({"status": why})
        if test.status == Status.RUNNING:
            consequence("The test ends now, without a result.")
        elif test.status != Status.STOPPED:
            if variant == (test.kept or test.variants.first()):
                return
            test.overruled = result_text(test)
            consequence(f"This overrules the test's result: {test.overruled}")
        rounds.end(test, Status.STOPPED, timezone.now(), variant)
        summary = f"Stopped the test of “{test}” and kept {str(variant).lower()}"
        record(actor, test.article.site, "stop_headline_test", summary, test=test.pk)


def _retire(test: HeadlineTest) -> None:
    if test.status == Status.RUNNING:
        rounds.end(test, Status.RETIRED, timezone.now())
    else:  # its result stands
        test.serving = False
        test.save(update_fields=["serving"])


def advance(test: HeadlineTest) -> None:
    """Open the next round, end the test or retire it, as is due. Safe to run twice at once."""
    site = test.article.site
    with transaction.atomic():
        # In turn with the editors' changes, but without making every node reread the site.
        Site.objects.select_for_update(no_key=True).get(pk=site.pk)
        test.refresh_from_db()
        now = timezone.now()
        if not test.serving:
            return
        if test.corrected:
            _retire(test)
            summary = f"Retired the variants of “{test}”, which was corrected"
            record(SYSTEM, site, "retire_variants", summary, test=test.pk)
        elif test.ended_at:
            if test.ended_at < now - KEEP_WINNER:
                _retire(test)
        elif rounds.round_is_over(test, now):
            rounds.next_round(test, now)
            if test.ended_at:
                summary = f"The test of “{test}” is over. {result_text(test)}"
                record(SYSTEM, site, "headline_test_decided", summary, test=test.pk)
