import csv
import os
import shutil

import pytest
from helpers import rows_of
from selenium import webdriver
from selenium.webdriver import ActionChains

from cc_monitor.outputs.rows import COLUMNS
from cc_monitor.replay.report import write_report
from cc_monitor.replay.saved_run import read_record

HOSTILE = '</script><img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def browser():
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        pytest.skip("Chromium and its driver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    off = ("gpu", "quic", "background-networking", "component-update", "sync")
    for flag in (
        "headless",
        "no-first-run",
        "window-size=1200,1000",
        *(f"disable-{f}" for f in off),
    ):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


def visit(browser, page):
    browser.get(page.as_uri())
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_events_and_timeline_are_linked(browser, story_run):
    visit(browser, story_run / "report.html")
    pictures = browser.find_elements("css selector", "#events img")
    assert [picture.get_property("naturalWidth") > 50 for picture in pictures] == [True] * 3
    browser.find_element("css selector", "#event-1 a").click()
    start, end = browser.execute_script("return timeline.layout.xaxis.range")
    assert 1 < start < 2 and 6 < end < 8
    plot = browser.find_element("css selector", "#timeline .nsewdrag")
    ActionChains(browser).move_to_element(plot).pause(0.3).click().pause(0.5).perform()
    assert browser.current_url.endswith("#event-1")


def test_a_long_run_stays_small_and_names_stay_text(browser, story_run, tmp_path):
    out, rows = shutil.copytree(story_run, tmp_path / "run"), rows_of(story_run)
    with (out / "frames.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, COLUMNS)
        table.writeheader()
        table.writerows(rows[n % 28] | {"frame": n, "stamp_ns": n * 10**8} for n in range(100_000))
    write_report(out, read_record(out).model_copy(update={"source": HOSTILE}))
    assert (out / "report.html").stat().st_size < 20e6
    visit(browser, out / "report.html")
    assert HOSTILE in browser.find_element("tag name", "h1").text and browser.title != "1"
    assert browser.execute_script("return timeline.layout.xaxis.range[1]") > 9990
