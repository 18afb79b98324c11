"""A new Wagtail site in an environment of its own, set up with the tutorial's own code."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import lxml.html
import pytest
from playwright.sync_api import expect

from tests.harness.api import eventually
from tests.harness.browser import DEVICES
from tests.harness.server import CHECKOUT, Server, free_port
from tests.harness.services import Service

VERSIONS = os.environ.get("WAGTAIL_VERSIONS", "wagtail~=8.1.1 django~=5.2.0").split()
TUTORIAL = (CHECKOUT / "docs/tutorials/django.md").read_text()
CODE = dict(re.findall(r"```\w+\n\{?# (\S+)(?: #\})?\n(.*?)```", TUTORIAL, re.S))
SETTINGS = """
INSTALLED_APPS += ["news"]
ROOT_URLCONF = "news.urls"
ABOVEFOLD |= {"TIMEOUT": 2, "READER": "news.urls.reader"}
DATABASES["default"]["OPTIONS"] = {"timeout": 30}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
"""
# Runs each line of its input as code, so that Django starts once.
CONSOLE = """
import json, sys, traceback, django
django.setup()
from django.db import transaction
from wagtail.models import *
from abovefold_client.django import changed, flush
from home.models import *
from news.models import *

def publish(title, parent=None, kind=ArticlePage, **fields):
    parent = Page.objects.get(pk=parent) if parent else HomePage.objects.get()
    page = parent.add_child(instance=kind(title=title, live=False, **fields))
    page.save_revision().publish()
    return page.pk

for line in sys.stdin:
    result = None
    try:
        exec(json.loads(line))
        print(json.dumps([result, ""]), flush=True)
    except Exception:
        print(json.dumps([None, traceback.format_exc()]), flush=True)
"""


class Site:
    def __init__(self, folder, programs, url, service):
        self.folder, self.url, self.python = folder, url, programs / "python"
        self.environment = {
            "PATH": os.environ["PATH"],
            "DJANGO_SETTINGS_MODULE": "paper.settings.dev",
            "ABOVEFOLD_URL": service.url,
            "ABOVEFOLD_PUBLIC_KEY": service.public_key,
            "ABOVEFOLD_API_KEY": service.secret_key,
            "SITE_URL": url,
        }
        self.options = {"cwd": folder, "env": self.environment}
        subprocess.run([programs / "wagtail", "start", "paper", folder], check=True, env={})
        shutil.copytree(Path(__file__).parent / "wagtail_site", folder, dirs_exist_ok=True)
        with (folder / "paper/settings/base.py").open("a") as settings:
            settings.write(CODE["settings.py"] + SETTINGS)
        for name in ("home/abovefold.py", "news/abovefold.py"):
            (folder / name).write_text(CODE[name])
        base = folder / "paper/templates/base.html"
        base.write_text(base.read_text().replace("</head>", CODE["base.html"] + "</head>"))
        (folder / "home/templates/home/home_page.html").write_text(
            '{% extends "base.html" %}{% block content %}'
            + CODE["home_page.html"]
            + "{% endblock %}"
        )

    def manage(self, *words, **variables):
        options = {**self.options, "env": self.environment | variables}
        command = [self.python, "manage.py", *words]
        return subprocess.run(command, capture_output=True, text=True, **options)

    def run(self, code):
        """Run code in the site, and return what it calls `result`."""
        print(json.dumps(dedent(code)), file=self.console.stdin, flush=True)
        result, error = json.loads(self.console.stdout.readline())
        assert not error, error
        return result

    def tags(self, tags, **headers):
        headers["User-Agent"] = DEVICES["phone"]["user_agent"]
        reply = urlopen(Request(f"{self.url}/tags/?{urlencode({'tags': tags})}", headers=headers))
        return lxml.html.document_fromstring(reply.read().decode()), reply.headers


@pytest.fixture(scope="module")
def url():
    return f"http://127.0.0.1:{free_port()}"


@pytest.fixture(scope="module")
def service(url, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("service"), 1, [url]) as running:
        yield running


@pytest.fixture(scope="module")
def programs(request):
    """Wagtail's environment is kept between runs; the client is installed afresh."""
    folder = request.config.cache.mkdir(re.sub(r"\W+", "-", " ".join(VERSIONS)))
    if not (folder / "bin/pip").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    packages = [CHECKOUT / "integrations/python", *VERSIONS]
    subprocess.run([folder / "bin/pip", "install", "-q", "--no-compile", *packages], check=True)
    return folder / "bin"


@pytest.fixture(scope="module")
def site(programs, url, service, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("wagtail"), programs, url, service)
    for words in (["makemigrations", "home", "news"], ["migrate"]):
        done = site.manage(*words)
        assert done.returncode == 0, done.stderr
    command = [site.python, "manage.py", "runserver", "--noreload", url.removeprefix("http://")]
    web = Service(site.folder / "web.log", command, **site.options)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([site.python, "-c", CONSOLE], **pipes, **site.options) as site.console:
        try:
            web.start()
            site.run(f"""
                from django.contrib.auth.models import User
                User.objects.create_superuser("chief", password="a long test password")
                main = Site.objects.get()
                main.hostname, main.port = "127.0.0.1", {url.rpartition(":")[2]}
                main.save()
            """)
            eventually(lambda: urlopen(url), 60)
            yield site
        finally:
            web.kill()


@pytest.fixture
def stored(service):
    return lambda article: service.cms("GET", f"articles/{article}").json


def statuses(site, stored, *articles):
    assert site.run("result = flush(20)")
    return [stored(article).get("status") for article in articles]


def test_an_editor_publishes_and_unpublishes_and_a_reader_clicks(site, service, stored, new_page):
    first, *_ = site.run("result = [publish(title) for title in ('Bridge', 'Ferry', 'Harbour')]")
    article = f"articlepage-{first}"
    eventually(lambda: stored(article).get("url") == f"{site.url}/bridge/")
    service.cms("POST", "slots/top/pins", {"article": article})
    eventually(lambda: service.shown() == [article])

    reader = new_page("phone")
    assert "no-store" in reader.goto(site.url).headers["cache-control"]
    expect(reader.locator("[data-abovefold-state=served] li")).to_have_text(
        ["Bridge", "Harbour", "Ferry"]
    )
    reader.get_by_role("link", name="Bridge").click()
    expect(reader.locator(f"[data-abovefold-read={article}]")).to_have_count(1)
    eventually(lambda: service.stats()["clicks"] == 1)

    editor = new_page()
    editor.goto(f"{site.url}/admin/pages/{first}/unpublish/")
    editor.get_by_label("Username").fill("chief")
    editor.locator("[name=password]").fill("a long test password")
    editor.keyboard.press("Enter")
    editor.get_by_role("button", name="Yes, unpublish it").click()
    eventually(lambda: article not in service.shown())
    editor.goto(f"{site.url}/admin/pages/{first}/edit/")
    editor.locator("#id_title").fill("Bridge <b>reopens</b>")
    editor.get_by_role("button", name="More actions").click()
    editor.get_by_role("button", name="Publish", exact=True).click()
    eventually(lambda: service.shown() == [article])
    assert stored(article)["title"] == "Bridge <b>reopens</b>"
    editor.goto(site.url)
    expect(editor.locator("[data-abovefold-title]").first).to_have_text("Bridge <b>reopens</b>")
    expect(editor.locator("script[data-staff]")).to_have_count(1)
    assert service.secret_key not in editor.content()


def test_privacy_moves_and_deletion_reach_the_pages_below(site, stored):
    section, page, alias = site.run("""
        import io
        from django.core.files.images import ImageFile
        from PIL import Image as Canvas
        from wagtail.images.models import Image
        Canvas.new("RGB", (900, 600)).save(data := io.BytesIO(), "JPEG")
        image = Image.objects.create(title="Pitch", file=ImageFile(data, "pitch.jpg"))
        section = publish("Sport", kind=SectionPage)
        page = publish("Final", section, image=image, search_description="Who won")
        alias = ArticlePage.objects.get(pk=page).create_alias(parent=HomePage.objects.get()).pk
        result = section, page, alias
    """)
    both = f"articlepage-{page}", f"articlepage-{alias}"
    assert statuses(site, stored, *both, f"articlepage-{section}") == [*["published"] * 2, None]
    article = stored(both[0])
    assert (article["sections"], article["teaser"]) == (["Sport"], "Who won")
    assert urlopen(article["image_url"]).status == 200
    assert re.findall(r" (\d+)w", article["image_srcset"]) == ["400", "800", "900"]

    site.run("draft = ArticlePage.objects.get(pk=page); draft.title = 'No'; draft.save_revision()")
    site.run("rule = PageViewRestriction.objects.create(page_id=section, restriction_type='login')")
    assert statuses(site, stored, *both) == ["unpublished", "published"]
    site.run("rule.delete()")
    assert statuses(site, stored, *both) == ["published"] * 2
    site.run("rule = PageViewRestriction.objects.create(page_id=page, restriction_type='login')")
    assert statuses(site, stored, *both) == ["unpublished"] * 2
    site.run("""
        rule.delete(); flush(20)
        renamed = SectionPage.objects.get(pk=section); renamed.slug = "games"
        renamed.save_revision().publish()
    """)
    eventually(lambda: stored(both[0])["url"] == f"{site.url}/games/final/")
    assert stored(both[0])["title"] == "Final"
    site.run("""
        closed = publish("Members", kind=SectionPage)
        PageViewRestriction.objects.create(page_id=closed, restriction_type="login"); flush(20)
        Page.objects.get(pk=section).move(Page.objects.get(pk=closed), "last-child")
        Page.objects.get(pk=alias).unpublish()
    """)
    assert statuses(site, stored, *both) == ["unpublished"] * 2
    site.run("Page.objects.get(pk=section).move(HomePage.objects.get(), 'last-child')")
    assert statuses(site, stored, both[0]) == ["published"]
    site.run("Page.objects.get(pk=section).delete()")
    assert statuses(site, stored, both[0]) == ["unpublished"]


def test_any_model_is_sent_after_its_commit(site, stored):
    article = site.run("""
        with transaction.atomic():
            story = Story.objects.create(title="Kept")
            story.tags.add(Tag.objects.create(name="Buses"))
        with transaction.atomic():
            story.title = "Rolled back"; story.save(); flush(20)
            transaction.set_rollback(True)
        draft = Story.objects.create(title="Secret", draft=True)
        result = f"story-{story.pk}"
    """)
    assert statuses(site, stored, article) == ["published"]
    assert (stored(article)["title"], stored(article)["tags"]) == ("Kept", ["Buses"])
    assert stored(article)["url"].startswith(f"{site.url}/stories/")
    assert "Secret" not in str(stored(site.run("result = f'story-{draft.pk}'")))
    site.run("story.tags.create(name='x' * 300); story.title = 'Odd tag'; story.save()")
    eventually(lambda: stored(article)["title"] == "Odd tag")
    site.run("story.tags.clear(); Story.objects.update(draft=True); changed([story])")
    assert statuses(site, stored, article) == ["unpublished"]
    site.run("Story.objects.all().delete()")


def test_an_outage_holds_up_no_save_or_page_and_the_last_state_arrives(site, stored, hanging):
    with hanging():
        articles = site.run("""
            from abovefold_client.django import get_client
            get_client().write_timeout = 0.5
            one, two = (Story.objects.create(title=title) for title in ("One", "Two"))
            one.draft = True; one.save()
            assert not flush(1)
            result = [f"story-{story.pk}" for story in (one, two)]
        """)
        page, _ = site.tags('{% abovefold_slot "top" stories %}')
        assert page.xpath("//ul[@data-abovefold-token='']//a/text()") == ["Two", "One"]
    site.run("get_client().write_timeout = 10")
    assert statuses(site, stored, *articles) == ["unpublished", "published"]


def test_the_backfill_repairs_what_was_lost(site, service, stored):
    pks = site.run("result = [Story.objects.create(title='Lost').pk for _ in range(2)]; flush(20)")
    service.put_article("story-of-a-feed")
    lost = site.manage(
        "shell",
        "-c",
        f"""from news.models import Story
Story.objects.filter(pk={pks[0]}).delete()
Story.objects.filter(pk={pks[1]}).update(title="Found")
Story.objects.bulk_create(Story(pk=1000 + n, title="Archive") for n in range(150))""",
        ABOVEFOLD_URL=f"http://127.0.0.1:{free_port()}",
    )
    assert lost.returncode == 0 and "abovefold_backfill sends them" in lost.stderr
    assert "news.Story: 152 published, 1 unpublished" in site.manage("abovefold_backfill").stdout
    assert stored(f"story-{pks[0]}")["status"] == "unpublished"
    assert (stored(f"story-{pks[1]}")["title"], stored("story-1149")["title"]) == (
        "Found",
        "Archive",
    )
    assert stored("story-of-a-feed")["status"] == "published"
    site.run("Story.objects.all().delete(); flush(20)")
    refused = site.manage("abovefold_backfill", ABOVEFOLD_API_KEY="sk_wrong")
    assert refused.returncode == 1 and "secret key" in refused.stderr
    assert "Traceback" not in refused.stderr


def test_tags_keep_picks_out_of_caches_and_withdrawn_stories_off_the_page(site, service):
    ids = site.run("result = [f'story-{Story.objects.create(title=t).pk}' for t in 'ABC']")
    site.run("flush(20)")
    service.put_slot("side", holdout=0)
    service.put_article("spare")
    service.put_slot("pool", size=2)
    service.cms("POST", "slots/side/pins", {"article": ids[0]})
    service.cms("DELETE", f"articles/{ids[1]}")
    eventually(lambda: service.pick("side", candidates=",".join(ids))["withdrawn"])

    tags = "{% abovefold_slots side=mixed pool=None as slots %}{{ slots.side }}{{ slots.pool }}"
    (page, headers), (again, _) = site.tags(tags), site.tags(tags)
    assert page.xpath("//ul[1]//a/text()")[1:] == ["A", "C"]
    assert page.xpath("//ul[1]/@data-abovefold-picks") == ["1"]
    pool = page.xpath("//ul[2]/li/@data-abovefold-article")
    assert len(pool) == 2 and ids[0] not in pool
    assert page.xpath("//@data-abovefold-token") != again.xpath("//@data-abovefold-token")
    assert "no-store" in headers["Cache-Control"] and "600" not in headers["Cache-Control"]

    page, headers = site.tags('{% abovefold_slot "side" stories cached=True %}')
    assert page.xpath("//@data-abovefold-article") == ids[::-1]
    assert not page.xpath("//@data-abovefold-token") and headers["Cache-Control"] == "max-age=600"

    page, headers = site.tags('{% abovefold_slot "side" stories cached=30 %}')
    assert page.xpath("//@data-abovefold-article") == [ids[0], ids[2]]
    assert page.xpath("//@data-abovefold-order") and headers["Cache-Control"] == "max-age=600"

    page, _ = site.tags('{% abovefold_slot "side" page=stories.2 %}')
    assert page.xpath("//@data-abovefold-article") and ids[0] not in page.xpath("//@*")


def test_a_readers_id_is_signed_and_stays_out_of_caches(site, service):
    tags, member = "{% abovefold_script first nonce='n' %}", "</script>7"
    page, headers = site.tags(tags, Cookie=f"member={member}")
    call = json.loads(re.search(r"push\((.*)\)", page.xpath("string(//script[@nonce='n'])"))[1])
    assert call == ["consent", True, member, service.sign(member)]
    assert "no-store" in headers["Cache-Control"]
    page, _ = site.tags(tags, Cookie="member=7", **{"Sec-GPC": "1"})
    assert '["consent", false]' in page.text_content()


def test_a_secret_key_in_the_public_keys_place_stops_the_site(site, service):
    assert "PUBLIC_KEY" in site.manage("check", ABOVEFOLD_PUBLIC_KEY=service.secret_key).stderr
