from playwright.sync_api import expect


def test_a_simulation_runs_on_the_real_worker_and_draws_its_charts(server, tasks, page):
    server.put_slot()
    page.goto(server.url + "/accounts/login/")
    page.fill("[name=username]", server.account["admin_user"])
    page.fill("[name=password]", server.account["admin_password"])
    page.keyboard.press("Enter")
    page.get_by_role("link", name="What if").click()
    page.get_by_role("link", name="Compare policies…").click()
    page.get_by_label("Page views a day").fill("300")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("progressbar")).to_be_visible(timeout=30_000)
    expect(page.get_by_text("earns the most clicks")).to_be_visible(timeout=240_000)
    expect(page.get_by_text("A typical newsroom stands in")).to_be_visible()
    expect(page.locator(".js-plotly-plot .bars .point")).to_have_count(7, timeout=30_000)
