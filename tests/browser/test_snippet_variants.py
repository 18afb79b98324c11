"""Headline and image tests in a publisher's own cards. In the catalogue, a5 is "Story 5"."""

import pytest

from tests.harness.api import eventually
from tests.harness.listener import picture
from tests.harness.publisher_site import (
    IDS,
    all_sent,
    cards,
    click_and_stay,
    order,
    settled,
    slot,
)
from tests.harness.variants import NEW, credited, run_test

CSS = "li { height: auto } .big { font-size: 24px } .unseen { position: absolute; opacity: 0 }"


def alone(card):
    return (
        f'<ul id="top" data-abovefold-slot="top"><li data-abovefold-article="a5">{card}</li></ul>'
    )


# In each, {} is the headline and L the link.
SURE = {
    "kicker heading": "<L><h6>Transport</h6><h3>{}</h3><p>Cars cross again from Monday.</p></a>",
    "kicker in heading": '<h3><L><span class="kicker">Live, late</span> <span>{}</span></a></h3>',
    "bold kicker": "<h3><L><b>Roads:</b> {}</a></h3>",
    "larger type": '<L><time>09:10</time><div class="big">{}</div><p>A much longer teaser.</p></a>',
    "class": '<L><span class="card-title">{}</span><p>A much longer teaser, again.</p></a>',
    "mark": '<L><h2>Transport</h2><span data-abovefold-title=""><svg></svg> {}</span></a>',
    "overlay copy": '<h3>{0}</h3><L class="unseen">{0}</a>',
    "related links": '<h3><L>{}</a></h3><h3><a href="/other">Another, much longer story</a></h3>',
    "component": '<x-card><template shadowrootmode="open"><h3><L>{}</a></h3></template></x-card>',
}
BY_TITLE = "<L><figure><span>Video</span></figure><span>{}</span><p>Cars cross again.</p></a>"


def markup(card, headline):
    return card.format(headline).replace("<L", '<a href="/story/5"')


def texts(page):
    return page.locator("li").evaluate(
        "li => li.getHTML({shadowRoots: [...li.children].flatMap(c => c.shadowRoot || [])})"
    )


def test_a_swap_changes_the_headline_and_nothing_else(paper, page):
    run_test(paper)
    cases = [(card, "Bridge opens to traffic") for card in SURE.values()] + [(BY_TITLE, "STORY 5")]
    for card, headline in cases:
        page.goto(paper.publish(alone(markup(card, headline)), css=CSS))
        settled(page)
        assert texts(page) == markup(card, "New &lt;words&gt;")
    click_and_stay(page, "li a")
    assert credited(paper)[1][1] == 1


@pytest.mark.parametrize("show", [0, 1], ids=["original", "variant"])
def test_an_unsure_card_is_left_alone_reported_and_credited_to_no_arm(paper, page, show):
    run_test(paper, show=show)
    card = markup(BY_TITLE, "Short words")
    page.goto(paper.publish(alone(card), css=CSS) + "#abovefold-debug")
    page.get_by_text("a5: left alone").wait_for()
    click_and_stay(page, "li a")
    assert texts(page) == card
    assert (credited(paper), paper.counts()) == ({}, {"a5": (1, 1)})
    assert paper.relay.sent("unchanged") == ["a5"]


@pytest.mark.parametrize("show", [0, 1], ids=["original", "variant"])
def test_an_image_test_keeps_the_editors_words_and_the_pictures_box(paper, page, show):
    paper.files |= {"/own.svg": picture(200, 100), "/new.svg": picture(500, 500)}
    run_test(paper, show=show, image_url=f"{paper.url}/new.svg")
    card = '<img src="/own.svg" width="20"><img id="it" src="/own.svg"><a href="/story/5">Short</a>'
    paper.relay.gates["picks"].clear()
    page.goto(paper.publish(alone(card), css=CSS))
    before = page.locator("#it").bounding_box()
    paper.relay.gates["picks"].set()
    eventually(lambda: credited(paper) == {show: (1, 0)})
    assert page.inner_text("li a") == "Short"
    assert page.locator("#it").bounding_box() == before
    assert page.get_attribute("#it", "src").endswith(["/own.svg", "/new.svg"][show])


LOADER = """addEventListener("DOMContentLoaded", () => {
  const image = document.querySelector("img"), noted = image.dataset.src;
  new IntersectionObserver(([{ isIntersecting }], observer) => {
    if (!isIntersecting) return;
    observer.disconnect();
    document.querySelectorAll("[data-srcset]").forEach(part => part.srcset = part.dataset.srcset);
    image.src = %s;
  }).observe(image);
})"""


@pytest.mark.parametrize("source", ["image.dataset.src", "noted"])
def test_an_image_variant_survives_a_lazy_loader(paper, page, source):
    paper.files |= {"/own.svg": picture(90, 60), "/new.svg": picture(90, 60)}
    run_test(paper, image_url=f"{paper.url}/new.svg")
    card = """<picture><source data-srcset="/own.svg"><img data-src="/own.svg"
        data-srcset="/own.svg 2x" width="90" height="60"></picture><a href="/story/5">Story 5</a>"""
    page.goto(paper.publish('<div class="gap"></div>' + alone(card), script=LOADER % source))
    settled(page)
    page.locator("img").scroll_into_view_if_needed()
    eventually(lambda: credited(paper) == {1: (1, 0)})
    assert page.evaluate("document.images[0].currentSrc") == f"{paper.url}/new.svg"


def test_a_variant_that_was_not_seen_is_not_credited(paper, page):
    run_test(paper, title=NEW, image_url=f"{paper.url}/missing.png")
    run_test(paper, "a4")
    paper.files["/own.svg"] = picture(90, 60)
    tall = '<li data-abovefold-article="a4"><div class="gap"></div><a href="/4">Story 4</a></li>'
    card = '<img src="/own.svg" width="90" height="60"><a href="/story/5">Story 5</a>'
    body = alone(card).replace("</ul>", f"{tall}</ul>")
    page.goto(paper.publish(body, css=CSS + ".gap { height: 800px }"))
    settled(page)
    click_and_stay(page, "li a")
    assert (credited(paper), paper.counts()) == ({}, {"a5": (1, 1), "a4": (1, 0)})


def test_tests_reach_cards_that_are_not_picked_and_count_in_no_slot(paper, page):
    run_test(paper, "a1")
    paper.publish("<p>Text</p>", "/story/1")
    page.clock.install()
    page.goto(paper.publish(slot("top", IDS)))
    settled(page)
    page.click(f"text={NEW}")
    page.wait_for_url("**/story/1")
    eventually(lambda: credited(paper) == {1: (1, 1)})
    assert "a1" not in paper.counts()
    assert paper.relay.sent("outside") == ["a1"]
    paper.wait_for_timing(page)
    page.clock.run_for(6000)
    eventually(lambda: paper.seconds_read() >= 5)
    assert not paper.relay.refused


def test_tests_reach_marked_cards_on_a_page_without_slots(paper, page):
    run_test(paper, "a2")
    page.goto(paper.publish(f"<ul>{cards(IDS)}</ul>"))
    eventually(lambda: credited(paper) == {1: (1, 0)})
    assert page.locator("li").all_inner_texts()[:3] == ["Story 1", NEW, "Story 3"]


@pytest.mark.parametrize("headlines_only", [True, False])
def test_headlines_only_tests_them_and_moves_nothing(paper, page, headlines_only):
    run_test(paper)
    paper.configure(observe_only=True, headlines_only=headlines_only)
    page.goto(paper.publish(slot("top", IDS)))
    settled(page)
    all_sent(page)
    assert order(page) == IDS
    assert page.locator("li").last.inner_text() == (NEW if headlines_only else "Story 5")
    assert credited(paper) == ({1: (1, 0)} if headlines_only else {})
