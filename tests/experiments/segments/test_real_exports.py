"""Words for nobody among the readers, and formatted numbers among their attributes."""

import pytest
from django.core.management import CommandError

from experiments.models import ReaderAttributes, Reading
from experiments.segments.sources import load_catalogue
from newsroom.readers import hash_id
from tests.harness.segments_world import looked_up, run


@pytest.fixture
def file(tmp_path):
    def write(text):
        (path := tmp_path / "export.csv").write_text(text)
        return path

    return write


def members(node, when, readers):
    reply = node.cms("PUT", "segmentations/rules:r", {"rules": [{"name": "R", "when": when}]})
    assert reply.status < 300, reply.body
    found = looked_up(node.site, readers, "rules:r")
    return [reader for reader, segment in zip(readers, found, strict=True) if segment]


def test_imports_skip_and_name_words_for_nobody(site, file):
    readers = ["undefined", "0", "None", "undefined", "(not set)", "Nonesuch"]
    history = "reader,article,time,age\n" + "".join(f"{r},a,2024-01-01,30\n" for r in readers)
    named = {"skipped": 4, "skipped_readers": {"undefined": 2, "None": 1, "(not set)": 1}}
    for command in ("import_history", "import_attributes"):
        assert run(command, file(history)).items() >= (named | {"imported": 2}).items()
    assert Reading.objects.count() == ReaderAttributes.objects.count() == 2
    assert run("import_history", file("reader,article,time\nnull,a,2024-01-01\n"))["imported"] == 0


def test_the_api_takes_them_for_anonymous_even_when_signed(desk):
    for reader in ("undefined", "NULL", "ann"):
        desk.report(desk.pick(reader=reader), "click")
    desk.sync()
    assert [read.reader for read in Reading.objects.all()] == [desk.site.reader_hash("ann")]
    assert desk.cms("PUT", "readers/None/attributes", {"age": 1}).status == 400
    assert desk.cms("GET", "readers/undefined").json["picks"] == []


def test_what_was_stored_under_such_a_word_can_still_be_erased(node):
    reader = hash_id(bytes.fromhex(node.site.reader_key), "undefined")
    Reading.objects.create(site_id=node.site.pk, reader=reader, article="a", time=1)
    node.cms("DELETE", "readers/undefined")
    assert not Reading.objects.exists()


@pytest.mark.parametrize(
    "rows",
    [
        'reader,spend\na,"1,250.75"\nb,"3,400"\nc,12.5\nd,n/a\n',
        "reader;spend\na;1.250,75 €\nb;3.400 €\nc;12,5 €\nd;\n",
        "reader,spend\na,$1 250.75\nb,3400\nc,(1200)\nd,1000-2000\nTotal,3450.75\n",
    ],
)
def test_formatted_numbers_are_numbers(node, file, rows):
    assert run("import_attributes", file(rows), "--columns", "spend")["imported"] == 4
    assert members(node, "spend >= 1,000", [*"abcd"]) == ["a", "b"]
    assert node.cms("GET", "readers/a/attributes").json == {"spend": 1250.75}


def test_a_column_that_leaves_its_decimal_mark_open_asks(node, file):
    arguments = "import_attributes", file('reader,spend\na,"3,400"\n'), "--columns", "spend"
    with pytest.raises(CommandError, match=r"line 2: .* --decimal"):
        run(*arguments)
    run(*arguments, "--decimal", "comma")
    assert node.cms("GET", "readers/a/attributes").json == {"spend": 3.4}


def test_the_api_and_stored_texts_follow(node):
    sent = {"spend": "1,250.75", "city": "İzmir", "card": "12345678901234567", "tiny": 1e-7}
    stored = node.cms("PUT", "readers/a/attributes", sent).json
    assert (stored["spend"], stored["card"], stored["tiny"]) == (1250.75, sent["card"], 1e-7)
    old = {"spend": "2,000.5", "city": "izmir"}
    ReaderAttributes.objects.create(
        site_id=node.site.pk, reader=node.site.reader_hash("b"), values=old, time=1
    )
    assert members(node, "spend > 1000 and city = IZMIR", ["a", "b"]) == ["a", "b"]


def test_training_takes_any_of_an_articles_sections_and_no_drafts(node):
    node.put_article("a", sections=["News", "İzmir"])
    node.put_article("b", section="News")
    node.put_article("draft", section="izmir", status="unpublished")
    assert load_catalogue(node.site, "izmir").sections == ["izmir", "News"]
