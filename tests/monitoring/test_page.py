import pytest
from playwright.sync_api import expect, sync_playwright

from stream_nb.monitoring.page import render_report
from stream_nb.monitoring.reporter import Reporter

FLAGS = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS.split())


@pytest.fixture
def page(browser):
    """A tab whose scripts must not fail."""
    with browser.new_page(viewport={"width": 1280, "height": 900}) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


@pytest.fixture
def open_report(page, tmp_path):
    def open_(reading):
        with Reporter(None, None) as reporter:
            summary = reporter.finish(reading)
        path, requests = tmp_path / "report.html", []
        path.write_text(render_report(reporter.status), encoding="utf-8")
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        return summary

    return open_


@pytest.mark.parametrize(("classes", "cells"), [(2, 2 * 2), (7, 7 * 7), (40, 40 * 40), (60, 50 * 51)])
def test_the_report_shows_the_figures(page, open_report, look, classes, cells):
    summary = open_report(look([f"class {index}" for index in range(classes)]))
    expect(page.locator("#verdict")).to_have_text(summary["verdict"])
    expect(page.locator("#confusion td")).to_have_count(cells)
    expect(page.locator("#accuracy canvas")).to_be_visible()
    expect(page.locator("#accuracy-note")).to_contain_text("Drift")
    expect(page.locator("#features th")).to_have_text(["a", "b"])
    assert page.locator("#thresholds canvas").is_visible() == (classes == 2)
    for button, figures in ("#whole", summary), ("#recent", summary["recent"]):
        page.click(button)
        expect(page.locator("#scores dd").first).to_have_text(f"{figures['accuracy']:.2%}")


def test_an_empty_run_says_so(page, open_report, look):
    open_report(look(events=0, informative_features={}))
    expect(page.locator("#accuracy")).to_have_text("No labelled events yet")
    assert not {"NaN", "null", "undefined"} & set(page.inner_text("body").replace("%", " ").split())


@pytest.mark.parametrize("classes", [2, 8])
def test_hostile_names_stay_text(page, open_report, look, hostile, classes):
    features = dict.fromkeys(hostile, 1.0)
    open_report(look(hostile[:classes], source=hostile[1], informative_features=features, notes=hostile))
    spelt = [*hostile[:4], "two\\nlines", "\\u001b[2J\\u202egnp", *hostile[6:]]
    assert page.locator("#features .name").all_text_contents() == spelt
    assert set(page.locator("#confusion .name").all_text_contents()) == set(spelt[:classes])
    assert set(page.locator("#classes .name").all_text_contents()) == set(spelt[:classes])
    assert page.locator("img, script").count() == 2
    assert page.evaluate("window.hacked") is None


def test_the_page_fits_a_phone(page, open_report, look):
    open_report(look([f"{index} {'long name ' * 20}" for index in range(20)], source="long" * 50))
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_live_page_follows_the_run_and_notices_its_end(page, look, caplog):
    with Reporter(None, "0") as reporter:
        page.goto(caplog.messages[-1].split()[-1])
        expect(page.locator("#state")).to_have_text("Starting")
        reporter.beat(look())
        expect(page.locator("#state")).to_have_text("Live")
    expect(page.locator("#state")).to_contain_text("Not connected")
    expect(page.locator("#vitals")).to_contain_text("8,000")
