"""Whether the snippet keeps the design of real front pages, and swaps only their headlines.

    python -m benchmarks.front_pages FOLDER

FOLDER has a folder for each saved page: `index.html`, its style sheets, and `selectors.json`
with the `list`, `card` and `headline`. The snippet gets the first two; the last is the truth.
The pages' scripts are removed, and every picture is a placeholder.
"""

import argparse
import json
import mimetypes
import shutil
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

from playwright.sync_api import sync_playwright
from selectolax.lexbor import LexborHTMLParser

from tests.harness.api import eventually
from tests.harness.browser import DEVICES, OFFLINE
from tests.harness.listener import Listener, picture
from tests.harness.server import Server

CARDS, DRAWS = 30, 3
POSITIONS = """headline => [...document.querySelectorAll("[data-abovefold-article]")].map(card => {
    const { x, width, height } = card.getBoundingClientRect();
    const pictures = [...card.querySelectorAll("img")].map(image => image.offsetWidth);
    card.parentNode.serial ??= Math.random();
    return {
        id: card.dataset.abovefoldArticle, text: card.textContent, height,
        design: [Math.round(x), Math.round(width), card.parentNode.serial, Math.max(0, ...pictures),
                 getComputedStyle(card.querySelector(headline)).fontSize],
    };
})"""
# A swap is clean if it changed the headline's words, and no other text and no element.
SWAPS = """async ([module, headline, sameTitle]) => {
    const { swap } = await import(module);
    const squeezed = (text) => text.replace(/\\s/g, "");
    return [...document.querySelectorAll("[data-abovefold-article]")].flatMap(card => {
        const truth = card.querySelector(headline);
        // Its words are those of the element in it that has the most: others are labels or counts.
        const own = (one) => [...one.childNodes].map(n => n instanceof Text ? n.data : "").join("");
        const [words] = [truth, ...truth.querySelectorAll("*")].map(own)
            .sort((a, b) => squeezed(b).length - squeezed(a).length);
        const url = (truth.closest("a") || truth.querySelector("a"))?.href;
        if (!truth.getClientRects().length) return [];
        const [text, elements] = [squeezed(card.textContent), card.querySelectorAll("*").length];
        const original_title = sameTitle ? words : "Quite another title";
        const variant = { title: "§", url, original_title, tested: ["title"] };
        if (!swap(card, variant)) return "left alone";
        const clean = truth.textContent.includes("§")
            && elements == card.querySelectorAll("*").length
            && squeezed(card.textContent).replaceAll("§", () => squeezed(words)) == text;
        return clean ? "clean" : "wrong";
    });
}"""


class SavedPage(Listener):
    def open(self, folder):
        self.folder, self.selectors = folder, json.loads((folder / "selectors.json").read_text())
        page = LexborHTMLParser((folder / "index.html").read_bytes(), encoding=True)
        for node in page.css("script, iframe, base, meta[http-equiv], meta[charset]"):
            node.decompose()
        slot, cards = page.css_first(self.selectors["list"]), []
        slot.attrs["data-abovefold-slot"] = "top"
        for card in slot.css(self.selectors["card"]):
            nested = any(card.mem_id in {n.mem_id for n in c.css("*")} for c in cards)
            if len(cards) < CARDS and not nested and card.css(self.selectors["headline"]):
                card.attrs["data-abovefold-article"] = f"c{len(cards)}"
                cards.append(card)
        self.html = page.html.encode()

    def answer(self, request, body):
        file = self.folder / unquote(urlsplit(request.path).path).lstrip("/")
        if file == self.folder:
            return 200, {"Content-Type": "text/html; charset=utf-8"}, self.html
        kind = mimetypes.guess_type(file)[0] or "text/plain"
        return (
            (200, {"Content-Type": kind}, file.read_bytes()) if file.is_file() else (404, {}, b"")
        )


def offline(route):
    if route.request.resource_type == "image":
        route.fulfill(content_type="image/svg+xml", body=picture(640, 360))
    elif route.request.url.startswith("http://127.0.0.1:"):
        route.continue_()
    else:
        route.abort()


def measure(page, saved, server):
    counts, headline = Counter(), saved.selectors["headline"]
    for draw in range(DRAWS):
        page.goto(saved.url)
        before = page.evaluate(POSITIONS, headline)
        # This keeps the script from taking the page for one that has been read.
        page.evaluate("() => { performance.getEntriesByType = () => [] }")
        page.add_script_tag(url=f"{server.url}/abovefold.js?key={server.public_key}&timeout=9000")
        page.wait_for_selector("[data-abovefold-state=picked]", state="attached")
        texts = {card["id"]: card["text"] for card in before}
        for old, new in zip(before, page.evaluate(POSITIONS, headline), strict=True):
            counts["positions"] += 1
            counts["moved"] += old["id"] != new["id"]
            counts["broken"] += old["design"] != new["design"] or texts[new["id"]] != new["text"]
            counts["height over 25%"] += abs(new["height"] - old["height"]) > old["height"] / 4
        if draw < 2:
            module = f"{server.url}/abovefold.js?part=writer"
            by = ["structure", "title"][draw]
            counts.update(f"{by}: {x}" for x in page.evaluate(SWAPS, [module, headline, draw]))
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folders = [file.parent for file in sorted(parser.parse_args().folder.glob("*/selectors.json"))]
    total = Counter()
    with (
        tempfile.TemporaryDirectory() as data,
        closing(SavedPage()) as saved,
        Server(Path(data), 1, [saved.url]) as server,
        sync_playwright() as playwright,
    ):
        server.put_slot(size=CARDS, policy="random", holdout=0)
        eventually(lambda: server.pick(candidates="a")["bucket"] == "random")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        for device, options in DEVICES.items():
            page = browser.new_page(**options)
            page.route("**/*", offline)
            for folder in folders:
                saved.open(folder)
                total.update(counts := measure(page, saved, server))
                print(folder.name, device, dict(sorted((+counts).items())), flush=True)
    print("All", dict(sorted(total.items())))


if __name__ == "__main__":
    main()
