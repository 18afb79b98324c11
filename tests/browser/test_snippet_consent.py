from experiments.models import Reading
from tests.harness.api import eventually
from tests.harness.publisher_site import IDS, all_sent, click_and_stay, settled, slot

CONSENT = '(window.abovefold ||= []).push(["consent", true])'
STORED = "async () => [{...localStorage}, {...sessionStorage}, await indexedDB.databases()]"


def test_a_reader_is_anonymous_by_default(paper, page):
    paper.publish('<p data-abovefold-read="a5">Text</p>', "/story/5")
    page.goto(paper.publish(slot("top", IDS)))
    settled(page)
    page.click("text=Story 5")
    page.wait_for_url(f"{paper.url}/story/5")
    all_sent(page)
    assert page.evaluate(STORED) == [{}, {}, []]
    assert page.context.cookies() == []
    assert not any("reader" in query for _, _, query, _ in paper.relay.requests)


def test_the_publishers_cookies_are_not_sent_to_another_origin(paper, page):
    paper.key_in_address = True
    page.goto(paper.publish(slot("top", IDS), script='document.cookie = "subscriber=1"'))
    settled(page)
    all_sent(page)
    assert paper.relay.sent("page")
    assert not any("Cookie" in headers for *_, headers in paper.relay.requests)


def test_consent_gives_a_lasting_id_and_withdrawing_it_removes_the_id(paper, page):
    page.goto(paper.publish(slot("top", IDS)))
    settled(page)
    page.evaluate(CONSENT)
    reader = page.evaluate("abovefold.reader()")
    page.reload()
    settled(page)
    page.evaluate(CONSENT)
    assert page.evaluate("abovefold.reader()") == reader
    assert [query.get("reader") for query in paper.relay.queries("picks")] == [None, [reader]]
    assert "reader_ignored" not in paper.relay.picks[-1]

    page.evaluate("abovefold.push(['consent', false])")
    assert page.evaluate(STORED) == [{}, {}, []]
    click_and_stay(page, "text=Story 5")  # this page's token still names the reader
    assert not paper.relay.sent("click")
    page.click("text=Story 5")
    page.wait_for_url("**/story/5*")
    assert "#" not in page.url


def test_a_sites_own_id_needs_its_signature_and_the_panel_says_so(paper, page):
    def reload_after(*call):
        page.evaluate("call => abovefold.push(['consent', ...call])", list(call))
        page.reload()
        settled(page)
        return paper.relay.picks[-1].get("reader_ignored")

    page.goto(paper.publish(slot("top", IDS)) + "#abovefold-debug")
    settled(page)
    assert reload_after(True, "sub-1002", paper.node.sign("sub-1002")) is None
    assert reload_after(True) is None
    assert page.evaluate("abovefold.reader()") == "sub-1002"
    assert reload_after(True, "sub-1003") == "guessable"
    page.get_by_text("this id could be guessed").wait_for()
    assert reload_after(True, "sub-1003", "0") == "bad_signature"
    reload_after(False)
    assert page.evaluate(STORED) == [{}, {}, []]


def test_only_true_is_consent(paper, page):
    page.goto(paper.publish(slot("top", IDS), script='abovefold = [["consent", "denied"]]'))
    settled(page)
    assert page.evaluate("abovefold.reader()") is None


def test_global_privacy_control_outranks_consent(paper, page):
    control = "navigator.globalPrivacyControl = true;"
    page.goto(paper.publish(slot("top", IDS), script=control + CONSENT))
    settled(page)
    assert page.evaluate(STORED) == [{}, {}, []]
    assert "reader" not in paper.relay.queries("picks")[0]


def test_blocked_storage_leaves_the_reader_anonymous(paper, page):
    blocked = 'Object.defineProperty(window, "localStorage", { get() { throw Error("No") } });'
    page.goto(paper.publish(slot("top", IDS), script=blocked + CONSENT))
    assert settled(page) == "picked"
    assert eventually(lambda: paper.relay.sent("page"))


def test_a_consenting_readers_history_fills_however_they_arrive(paper, page):
    own_id = f'abovefold = [["consent", true, "member-7", "{paper.node.sign("member-7")}"]]'
    marked = paper.publish('<p data-abovefold-read="a1">Text</p>', "/story/1", script=own_id)
    head = f'<meta property="og:type" content="article"><link rel="canonical" href="{paper.url}/story/2">'  # noqa: E501
    unmarked = paper.publish("<p>Text</p>", "/amp/2", head=head)
    page.clock.install()
    for url in (marked, unmarked):
        page.goto(url)
        paper.wait_for_timing(page)
        page.clock.run_for(30_000)
    page.goto(f"{paper.url}/elsewhere")

    readings = Reading.objects.filter(reader=paper.site.reader_hash("member-7"))
    articles = readings.values_list("article", flat=True)
    eventually(lambda: paper.node.sync() or sorted(articles.all()) == ["a1", "a2"])
