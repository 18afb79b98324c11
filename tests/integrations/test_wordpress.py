"""The plug-in, installed from the dashboard's zip. No WP-Cron runs unless a test calls it."""

import json
import re
from datetime import UTC, datetime, timedelta
from urllib.request import urlopen

import lxml.html
import pytest
from playwright.sync_api import expect

from tests.harness.api import eventually, ever_shown
from tests.harness.browser import DEVICES, log_in
from tests.harness.server import Server
from tests.harness.services import Missing
from tests.harness.wordpress import WordPress

SETTINGS = "/wp-admin/options-general.php?page=abovefold"
ARCHIVE = 230  # more than two batches
LATEST = '<!-- wp:latest-posts {"postsToShow":3%s} /-->'
QUERY = """<!-- wp:query {"queryId":7,"query":{"perPage":4,"postType":"post","order":"desc",
"orderBy":"date","inherit":false}%s} --><div class="wp-block-query"><!-- wp:group --><div>
<!-- wp:post-template --><!-- wp:post-title {"isLink":true} /-->%s<!-- /wp:post-template -->
</div><!-- /wp:group --></div><!-- /wp:query -->"""


@pytest.fixture(scope="module")
def wordpress(tmp_path_factory):
    try:
        site = WordPress(tmp_path_factory.mktemp("wp"))
    except Missing as reason:
        pytest.skip(str(reason))
    with site:
        site.php(
            """for ($n = $in['count']; $n; $n--) wp_insert_post([
                'post_title' => "Old story $n", 'post_status' => 'publish', 'post_author' => 1,
                'post_date' => gmdate('c', time() - 3600 * $n)]);""",
            count=ARCHIVE,
        )
        site.post("A secret draft", post_status="draft")
        yield site


@pytest.fixture(scope="module")
def service(wordpress, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("service"), 1, [wordpress.url]) as running:
        yield running


def sign_in(page, wordpress, user=WordPress.user):
    form = {"log": user, "pwd": WordPress.password}
    page.request.post(f"{wordpress.url}/wp-login.php", form=form, max_redirects=0)
    return page


def save_settings(page, wordpress, **fields):
    page.goto(wordpress.url + SETTINGS)
    for label, value in fields.items():
        page.get_by_label(label.replace("_", " ").capitalize(), exact=True).fill(value)
    page.get_by_role("button", name="Save Changes").click()
    page.wait_for_selector(".settings-error")


@pytest.fixture(scope="module")
def admin(browser, wordpress, service, tmp_path_factory):
    """An administrator's tab, after the steps of the tutorial."""
    context = browser.new_context(**DEVICES["desktop"])
    account = service.account
    page = log_in(context.new_page(), service.url, account["admin_user"], account["admin_password"])
    page.set_default_timeout(20_000)
    expect.set_options(timeout=20_000)
    page.get_by_role("link", name="Installation").first.click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the plug-in").click()
    archive = tmp_path_factory.mktemp("zip") / download.value.suggested_filename
    download.value.save_as(archive)

    sign_in(page, wordpress).goto(f"{wordpress.url}/wp-admin/plugin-install.php?tab=upload")
    page.set_input_files("#pluginzip", archive)
    page.get_by_role("button", name="Install Now").click()
    page.get_by_role("link", name="Activate Plugin").click()
    expect(page.get_by_text("Plugin activated")).to_be_visible()
    keys = {"public_key": service.public_key, "secret_key": service.secret_key}
    save_settings(page, wordpress, address=f"{service.url}/", **keys)
    expect(page.get_by_text("All are sent.")).to_be_visible()
    yield page
    context.close()


@pytest.fixture(autouse=True)
def no_php_faults(admin, wordpress):
    yield
    assert not [line for line in wordpress.faults() if re.search("abovefold|Fatal", line, re.I)]


@pytest.fixture
def rest(admin, wordpress):
    """rest("posts/7", status="draft") saves as the block editor does."""
    nonce = admin.request.get(f"{wordpress.url}/wp-admin/admin-ajax.php?action=rest-nonce").text()

    def call(path, method="POST", **data):
        address = f"{wordpress.url}/wp-json/wp/v2/{path}"
        reply = admin.request.fetch(
            address, method=method, data=data, headers={"X-WP-Nonce": nonce}
        )
        assert reply.ok, reply.text()
        return reply.json()

    return call


@pytest.fixture
def stored(service):
    return lambda post: service.cms("GET", f"articles/{post}").json


def waiting(wordpress):
    return wordpress.php("return Abovefold\\Queue::count();")


def fetch(wordpress, path="/"):
    return urlopen(wordpress.url + path).read().decode()


def slots(wordpress, path="/"):
    """Each slot's headlines, as marked."""
    html = fetch(wordpress, path)
    assert "<!--abovefold" not in html
    return {
        slot.get("data-abovefold-slot"): [
            card.xpath("string(.//a[@data-abovefold-title])")
            for card in slot.xpath(".//*[@data-abovefold-article]")
        ]
        for slot in lxml.html.fromstring(html).xpath("//*[@data-abovefold-slot]")
    }


def newest(rest, count):
    return [post["title"]["rendered"] for post in rest(f"posts?per_page={count}", "GET")]


def test_the_archive_arrives_without_its_drafts(service, admin):
    articles = service.cms("GET", "articles", page_size=1000).json["results"]
    titles = {article["title"] for article in articles}
    assert titles >= {f"Old story {n + 1}" for n in range(ARCHIVE)}
    assert "A secret draft" not in titles
    expect(admin.locator("#abovefold-connection")).to_contain_text("Connected")


def test_a_post_arrives_whole_and_as_plain_text(wordpress, rest, stored):
    sport = rest("categories", name="Sport & games")["id"]
    rugby = rest("categories", name="Rugby", parent=sport)["id"]
    local = rest("categories", name="Local")["id"]
    tag = rest("tags", name="Café")["id"]
    picture = wordpress.picture()
    post = rest(
        "posts",
        title="Mayor's <em>plan</em> -- R&D up <5% 🎉",
        content="<!-- wp:paragraph --><p>One.</p><!-- /wp:paragraph --><p>Two.</p>[gallery]",
        excerpt="What it <b>costs</b>",
        status="publish",
        slug="plan",
        categories=[rugby, local],
        tags=[tag],
        featured_media=picture,
    )["id"]
    article = eventually(lambda: stored(post).get("image_url") and stored(post))
    assert article["title"] == "Mayor’s plan — R&D up <5% 🎉"
    assert article["url"] == f"{wordpress.url}/plan/"
    assert article["sections"] == ["Local", "Rugby", "Sport & games"]
    assert (article["tags"], article["authors"]) == (["Café"], ["chief"])
    assert (article["teaser"], article["text"]) == ("What it costs", "One. Two.")
    assert urlopen(article["image_url"]).headers["Content-Type"] == "image/jpeg"
    assert f"{article['image_url']} 1024w" in article["image_srcset"]

    rest(f"categories/{sport}", name="Sport")
    eventually(lambda: stored(post)["sections"] == ["Local", "Rugby", "Sport"])
    rest("users/1", name="Ann Chief")
    eventually(lambda: stored(post)["authors"] == ["Ann Chief"])
    rest(f"tags/{tag}?force=1", "DELETE")
    eventually(lambda: stored(post)["tags"] == [])
    rest(f"media/{picture}?force=1", "DELETE")
    eventually(lambda: stored(post)["image_url"] == stored(post)["image_srcset"] == "")
    rest(f"posts/{post}", title="Plan", excerpt="")
    eventually(lambda: (stored(post)["title"], stored(post)["teaser"]) == ("Plan", "One. Two."))


TOMORROW = (datetime.now(UTC) + timedelta(days=1)).strftime("%Y-%m-%dT%H:%M:%S")


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("", {"status": "draft"}),
        ("", {"status": "pending"}),
        ("", {"status": "private"}),
        ("", {"password": "members"}),
        ("", {"status": "future", "date_gmt": TOMORROW}),
        ("", {"method": "DELETE"}),
        ("?force=1", {"method": "DELETE"}),
    ],
    ids=["draft", "pending", "private", "password", "rescheduled", "trash", "delete"],
)
def test_what_readers_cannot_open_is_not_served_even_if_pinned(service, rest, stored, path, change):
    made = rest("posts", title="Pinned", status="publish")
    post = str(made["id"])
    eventually(lambda: "title" in stored(post))
    assert service.cms("POST", "slots/top/pins", {"article": post}).status == 201
    eventually(lambda: service.shown() == [post])
    rest(f"posts/{post}{path}", **change)
    eventually(lambda: service.pick(candidates=post)["withdrawn"] == [post])
    assert post not in ever_shown(service, times=20)
    if not path:
        rest(f"posts/{post}", status="publish", password="", date_gmt=made["date_gmt"])
        eventually(lambda: service.shown(candidates=post) == [post])
        rest(f"posts/{post}?force=1", "DELETE")


def test_a_scheduled_post_has_its_time_and_its_final_address(wordpress, rest, stored):
    rest("settings", timezone="Asia/Kolkata")
    post = rest("posts", title="Budget day", status="future", date_gmt=TOMORROW)["id"]
    article = eventually(lambda: "title" in stored(post) and stored(post))
    rest("settings", timezone="UTC")
    assert datetime.fromisoformat(article["published_at"]) == datetime.fromisoformat(TOMORROW + "Z")
    assert article["url"] == f"{wordpress.url}/budget-day/"
    wordpress.php("wp_publish_post($in['id']);", id=post)  # early, and from the command line
    eventually(lambda: datetime.fromisoformat(stored(post)["published_at"]) < datetime.now(UTC))
    rest(f"posts/{post}?force=1", "DELETE")


def test_publishing_again_does_not_undo_a_withdrawal(service, rest, stored):
    post = rest("posts", title="Libel", status="publish")["id"]
    service.cms("DELETE", f"articles/{post}")
    rest(f"posts/{post}", status="draft")
    rest(f"posts/{post}", status="publish", title="Libel again")
    eventually(lambda: stored(post).get("title") == "Libel again")
    assert stored(post)["withdrawn"]
    rest(f"posts/{post}?force=1", "DELETE")


def test_an_outage_holds_up_no_save_and_loses_no_change(wordpress, admin, rest, stored, hanging):
    gone, back, binned = (rest("posts", title=title, status="publish")["id"] for title in "ABC")
    eventually(lambda: not waiting(wordpress))
    failures = "return Abovefold\\Delivery::status()['failures'];"
    admin.goto(f"{wordpress.url}/wp-admin/edit.php")
    trash = admin.locator(f"#post-{binned} .submitdelete").get_attribute("href")
    gzip = wordpress.must_use("gzip", "<?php ini_set('zlib.output_compression', 'On');")
    with hanging():
        assert admin.request.get(trash, max_redirects=0).status == 302
        rest(f"posts/{back}", status="draft")
        # Both were answered while the first call to Abovefold had yet to time out.
        assert wordpress.php(failures) == 0
        gzip.unlink()
        rest(f"posts/{gone}", title="Edited")
        rest(f"posts/{gone}", status="private")
        rest(f"posts/{back}", status="publish", title="Back")
        assert "Back" in slots(wordpress)["top"]
        eventually(lambda: wordpress.php(failures))
    eventually(lambda: fetch(wordpress, "/wp-cron.php") == "" and not waiting(wordpress))
    states = [stored(post)["status"] for post in (gone, back, binned)]
    assert states == ["unpublished", "published", "unpublished"]
    assert (stored(gone)["title"], stored(back)["title"]) == ("A", "Back")
    admin.goto(wordpress.url + SETTINGS)
    expect(admin.locator("#abovefold-status")).to_contain_text("did not answer")


def test_one_odd_post_holds_up_no_other(wordpress, admin, rest, stored):
    own = wordpress.must_use(
        "own",
        """<?php add_filter('abovefold_article', function ($fields, $post) {
            if ($post->post_title == 'Throws') throw new Exception('No.');
            return ['image_url' => 'data:,', 'paywalled' => true] + $fields;
        }, 10, 2);""",
    )
    rest("posts", title="Throws", status="publish")
    post = rest("posts", title="Odd picture", status="publish")["id"]
    eventually(lambda: stored(post).get("paywalled") and not waiting(wordpress))
    own.unlink()
    admin.goto(wordpress.url + SETTINGS)
    expect(admin.locator("#abovefold-status")).to_contain_text(f"Post {post} was not sent whole")


def test_settings_name_what_is_wrong_and_never_show_the_secret_key(wordpress, service, admin, rest):
    def said(text, where=".settings-error"):
        expect(admin.locator(where)).to_contain_text(text)
        assert service.secret_key not in admin.content()

    save_settings(admin, wordpress, public_key=service.secret_key)
    said("The public key starts with pk_")
    save_settings(admin, wordpress, address=wordpress.url)
    said("enter the secret key again")
    save_settings(admin, wordpress, address=wordpress.url, secret_key="sk_wrong")
    said("Check the address", "#abovefold-connection")
    save_settings(admin, wordpress, address=service.url, secret_key="sk_wrong")
    said("refused the secret key", "#abovefold-connection")
    save_settings(admin, wordpress, public_key="pk_wrong", secret_key=service.secret_key)
    said("not the public key", "#abovefold-connection")
    save_settings(admin, wordpress, public_key=service.public_key)
    said("Connected", "#abovefold-connection")
    expect(admin.get_by_text("All are sent.")).to_be_visible()
    for path in ("/", "/wp-admin/options.php", "/wp-admin/post-new.php"):
        assert service.secret_key not in admin.request.get(wordpress.url + path).text()
    assert service.secret_key not in json.dumps(rest("settings", "GET"))


def test_which_block_lists_are_slots(wordpress, service, rest):
    titles = newest(rest, 10)
    assert slots(wordpress) == {"top": titles}
    for path in ("/page/2/", "/?s=story", "/category/uncategorized/", "/old-story-1/"):
        assert slots(wordpress, path) == {}
    assert "abovefold" not in fetch(wordpress, "/feed/")

    blocks = [
        QUERY % ("", LATEST % ""),
        LATEST % ',"displayFeaturedImage":true',
        LATEST % ',"className":"abovefold-off"',
        LATEST % ',"orderBy":"title","order":"asc"',
        QUERY % (',"className":"wide abovefold-slot-picks"', ""),
    ]
    hub = rest("pages", title="Hub", status="publish", content="".join(blocks))
    assert "data-abovefold" not in hub["content"]["rendered"]
    expected = {"page-hub": titles[:4], "page-hub-2": titles[:3], "picks": titles[:4]}
    assert slots(wordpress, "/hub/") == expected
    assert slots(wordpress, "/hub/?query-7-page=2") == {"page-hub": titles[:3]}
    for name in expected:
        eventually(lambda name=name: service.cms("GET", f"slots/{name}").json.get("size") == 3)
    assert service.cms("GET", "slots/top").json["size"] == 1  # as it was
    assert service.cms("GET", f"articles/{hub['id']}").status == 404


def test_a_page_too_large_to_mark_is_shown_as_it_is(wordpress, rest):
    rest("pages", title="Huge", status="publish", content=LATEST % "" + "<hr>" * 50_000)
    assert slots(wordpress, "/huge/") == {}
    assert "wp-block-latest-posts__post-title" in fetch(wordpress, "/huge/")


def test_an_editor_names_a_list_in_the_block_editor(wordpress, admin, rest):
    page = rest("pages", title="Named", status="publish", content=LATEST % "")["id"]
    admin.goto(f"{wordpress.url}/wp-admin/post.php?post={page}&action=edit")
    admin.get_by_role("dialog").get_by_role("button", name="Close").click()
    admin.evaluate("""wp.data.dispatch("core/block-editor").selectBlock(
        wp.data.select("core/block-editor").getBlocks()[0].clientId)""")
    admin.get_by_label("Slot name").press_sequentially("most read")
    admin.keyboard.press("Control+s")
    eventually(lambda: admin.evaluate("1") and list(slots(wordpress, "/named/")) == ["most-read"])


def test_a_classic_theme_and_category_pages(wordpress, admin, rest):
    titles = newest(rest, 10)
    admin.goto(wordpress.url + SETTINGS)
    admin.get_by_label("Category pages").check()
    admin.get_by_role("button", name="Save Changes").click()
    expect(admin.get_by_text("Settings saved")).to_be_visible()
    theme = wordpress.root / "wp-content/themes/own"
    theme.mkdir()
    (theme / "style.css").write_text("/* Theme Name: Own */")
    (theme / "index.php").write_text("""<!doctype html><head><?php wp_head(); ?></head><body>
        <?php the_post(); rewind_posts(); ?><script>"<div>"</script>
        <div id="river"><?php while (have_posts()) { the_post(); $n = $wp_query->current_post;
            if ($n % 2 == 0) echo '<div class="row">';
            if ($n == 2) echo '<aside>Advertisement</aside>'; ?>
            <div title="a > b"><p>Kicker<p>
            <a href="<?php the_permalink(); ?>"><?php the_title(); ?></a>
            </div><?php if ($n % 2) echo '</div>'; } ?></div>
        <?php foreach (['side', false] as $name) { echo '<ul>';
            $side = new WP_Query(['posts_per_page' => 2, 'abovefold_slot' => $name]);
            while ($side->have_posts()) { $side->the_post();
                the_title('<li><a href="' . get_permalink() . '">', '</a>'); }
            wp_reset_postdata(); echo '</ul>'; } wp_footer(); ?>""")
    try:
        wordpress.php("switch_theme('twentytwentyone');")
        assert slots(wordpress) == {"top": titles}
        assert re.search('<main data-abovefold-slot="top"', fetch(wordpress))
        assert list(slots(wordpress, "/category/uncategorized/")) == ["section-uncategorized"]
        assert slots(wordpress, "/page/2/") == slots(wordpress, "/?s=story") == {}
        wordpress.php("switch_theme('own');")
        assert slots(wordpress) == {"top": titles, "side": titles[:2]}
        assert '<div data-abovefold-slot="top" id="river">' in fetch(wordpress)
    finally:
        wordpress.php("switch_theme('twentytwentythree');")


def test_readers_get_picks_and_are_counted_but_staff_are_not(wordpress, service, rest, new_page):
    posts = [str(rest("posts", title=f"Fresh {n}", status="publish")["id"]) for n in range(3)]
    rest(f"posts/{posts[2]}", featured_media=wordpress.picture())  # the pinned one has none
    eventually(lambda: service.shown(candidates=posts[0]) == posts[:1])
    service.cms("POST", "slots/top/pins", {"article": posts[0]})
    eventually(lambda: service.shown() == posts[:1])

    def click_the_lead(page):
        def picked():
            page.goto(wordpress.url)
            state = page.wait_for_selector("[data-abovefold-state]")
            return state.get_attribute("data-abovefold-state") == "picked"

        events = []
        page.on("request", lambda call: "/events" in call.url and events.append(call))
        eventually(picked)
        lead = page.locator("[data-abovefold-article]").first
        expect(lead).to_have_attribute("data-abovefold-article", posts[0])
        lead.locator("[data-abovefold-title]").click()
        expect(page.locator("[data-abovefold-read]")).to_have_attribute(
            "data-abovefold-read", posts[0]
        )
        return events

    for role in ("author", "subscriber"):
        email = f"{role}@news.example"
        rest("users", username=role, email=email, password=wordpress.password, roles=[role])
    assert not click_the_lead(sign_in(new_page(), wordpress, "author"))
    click_the_lead(sign_in(new_page(), wordpress, "subscriber"))
    click_the_lead(new_page("phone"))
    eventually(lambda: service.stats()["clicks"] == 2)


def test_changes_made_while_inactive_are_sent_and_uninstalling_leaves_nothing(
    wordpress, rest, stored
):
    post = rest("posts", title="Missed", status="publish")["id"]
    eventually(lambda: "title" in stored(post))
    rest("plugins/abovefold/abovefold", status="inactive")
    rest(f"posts/{post}", status="draft")
    assert "abovefold" not in fetch(wordpress)
    rest("plugins/abovefold/abovefold", status="active")
    eventually(lambda: stored(post)["status"] == "unpublished" and not waiting(wordpress))

    rest("plugins/abovefold/abovefold", status="inactive")
    rest("plugins/abovefold/abovefold", "DELETE")
    left = wordpress.php("""global $wpdb; return [
        ...$wpdb->get_col("SHOW TABLES LIKE '%abovefold%'"),
        ...$wpdb->get_col("SELECT option_name FROM $wpdb->options WHERE option_name
            LIKE 'abovefold%' OR option_value LIKE '%abovefold_send%'")];""")
    assert left == []
