from playwright.sync_api import expect


def log_in(page, address, user, password):
    expect.set_options(timeout=60_000)
    page.set_default_timeout(90_000)
    page.goto(address)
    page.get_by_label("Username").fill(user)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Live desk")).to_be_visible()
    return page


def charts_drawn(page):
    expect(page.locator("[data-figure]:not([data-drawn])")).to_have_count(0)
