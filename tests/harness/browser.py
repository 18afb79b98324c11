"""How the tests start Chromium, and steps that they share in the dashboard."""

from playwright.sync_api import expect

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {
    "viewport": {"width": 390, "height": 760},
    "device_scale_factor": 2,
    "is_mobile": True,
    "has_touch": True,
}
# A headless browser names itself in its user agent, and would be treated as a crawler.
USER_AGENT = (
    "Mozilla/5.0 ({}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 {}Safari/537.36"
)
DEVICES = {
    "desktop": {**DESKTOP, "user_agent": USER_AGENT.format("X11; Linux x86_64", "")},
    "phone": {**PHONE, "user_agent": USER_AGENT.format("Linux; Android 10; K", "Mobile ")},
}
expect.set_options(timeout=60_000)

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def log_in(page, address, user, password):
    page.set_default_timeout(90_000)
    page.goto(address)
    page.get_by_label("Username").fill(user)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Live desk")).to_be_visible()
    return page


def charts_drawn(page):
    waiting = "[data-figure]:not([data-drawn]), #charts[hx-trigger^=load]"
    expect(page.locator(waiting)).to_have_count(0)
