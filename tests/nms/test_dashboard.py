"""The dashboard in real Chromium. Any console error, alert or outside request fails a test."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from simulator.scenario import load_scenario
from son_cli.plan import EXAMPLE
from tests.nms.conftest import NASTY
from tests.running import running
from tests.waiting import until

expect.set_options(timeout=60_000)


@pytest.fixture
def visit(program):
    @contextmanager
    def opened(system, token=None):
        page, faults, url = browser.new_page(), [], system.cluster.url
        page.set_default_timeout(60_000)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda request: url in request.url or faults.append(request.url))
        page.goto(url + (f"/#token={token}" if token else ""))
        yield page
        assert not faults and "could not be loaded" not in page.inner_text("#banners")
        page.close()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield opened


def go(page, name):
    page.locator("nav").get_by_role("link", name=name).click()


def press(page, name, confirm=None):
    page.get_by_role("button", name=name, exact=True).first.click()
    if confirm:
        page.get_by_label("Reason").fill("<i>because</i>")
        page.locator("dialog").get_by_role("button", name=confirm).click()


def test_an_operator_signs_in_approves_rolls_back_and_stops(system, visit):
    start = system.settings()
    with visit(system) as page:
        page.get_by_label("Token").fill(system.cluster.token)
        press(page, "Sign in")
        expect(page.get_by_text("No cell differs from the baseline.")).to_be_visible()
        go(page, "Settings")
        press(page, "Set advise", "Set")
        expect(page.get_by_text("Saved default.")).to_be_visible()
        page.get_by_label("For tilt and power").select_option("planner")
        press(page, "Switch", "Switch")
        go(page, "Overview")
        page.get_by_role("link", name="to approve or reject").click()
        page.get_by_role("checkbox").first.check()
        press(page, "Reject chosen", "Reject")
        expect(page.get_by_text("Rejected 1 change.")).to_be_visible()
        assert system.settings() == start
        press(page, "Approve all", "Approve")
        until(lambda: system.settings() != start)
        go(page, "Changes")
        page.get_by_label("State").select_option("kept")
        press(page, "Roll back", "Roll back")
        until(lambda: system.items("/changes", state="rolled_back"))
        press(page, "Stop everything")
        expect(page.get_by_text("Everything is stopped.")).to_be_visible()
        go(page, "Audit")
        expect(page.locator("tbody")).to_contain_text("control.stop")
        expect(page.locator("tbody")).to_contain_text("<i>because</i>")


def test_a_site_is_switched_off_and_names_stay_text_on_every_page(system, visit):
    system.call("PUT", "/control", {"controller": "rlfnn"})
    system.call("POST", "/changes", {"changes": [{"cell_id": NASTY[0], "power_dbm": 45}]})
    with visit(system, system.cluster.token) as page:
        expect(page.locator("h1")).to_have_text("<b>town</b>")
        assert "token" not in page.url
        expect(page.get_by_label("Site")).not_to_have_value("")
        press(page, "Switch site off")
        page.get_by_role("link", name="3 alarms").click()
        press(page, "Acknowledge all")
        until(lambda: not system.get("/summary")["needs_me"]["alarms"])
        for name in "Alarms", "Audit", "Cells":
            go(page, name)
            expect(page.locator("tbody").first).to_contain_text(NASTY[0])
        for name in NASTY:
            go(page, "Cells")
            page.get_by_role("link", name=name).first.click()
            expect(page.locator("main h1")).to_have_text(name)
            expect(page.locator(".js-plotly-plot")).to_have_count(3)
        press(page, "Lock")
        until(lambda: system.items("/cells")[2]["locked"])
        go(page, "Map")
        for layer in "rsrp", "server", "traffic":
            with page.expect_response(f"**/map/layers/{layer}*"):
                page.get_by_label("Layer").select_option(layer)
        expect(page.locator(".map")).to_have_attribute("data-drawn", "21")
        go(page, "Learned")
        expect(page.locator("tbody").last.locator("tr")).to_have_count(81)
        assert not page.locator("main :is(script, img), header b").count()


def test_files_are_uploaded_and_exported(system, visit):
    with visit(system, system.cluster.token) as page:
        go(page, "Files")
        for index, name in enumerate(["cells.csv", "reports.csv"]):
            page.locator("input[type=file]").nth(index).set_input_files(EXAMPLE / name)
            page.get_by_role("button", name="Upload").nth(index).click()
        expect(page.get_by_text("18 of its 21 cells are in the network.")).to_be_visible()
        expect(page.get_by_text("Planning from")).to_be_visible()
        with page.expect_download() as download:
            press(page, "Updated sheet")
        assert download.value.path().read_text().startswith("cell_id,site_id,lat,lon,height_m")


def test_a_viewer_sees_decco_and_no_controls(tmp_path, visit):
    scenario = load_scenario("mimo").changed(layout={"sites": 1, "wrap": False})
    with running(tmp_path, scenario, "rlfnn") as system:
        token = system.token("wall", "viewer")["Authorization"].split()[1]
        sector = system.items("/decco")[0]
        assert sector["case"] >= sector["cese"] > 0 and 1 <= sector["sinr_min_db"] <= 15
        with visit(system, token) as page:
            go(page, "DECCO")
            expect(page.locator("tbody tr")).to_have_count(3)
            expect(page.locator(".js-plotly-plot")).to_have_count(2)
            expect(page.get_by_role("button", name="Stop everything")).to_be_hidden()
