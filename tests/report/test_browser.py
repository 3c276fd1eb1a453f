"""The page in a real browser. Run it with `pytest -m browser`."""

import json
import os
import shutil

import pytest

pytestmark = pytest.mark.browser
_FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver

    chromium, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not chromium or not driver:
        pytest.fail("chromium and chromedriver must be on PATH. On Debian: apt-get install chromium chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    for flag in _FLAGS.split() + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


@pytest.fixture(scope="module")
def page(awkward_fit, tmp_path_factory):
    return awkward_fit.report(tmp_path_factory.mktemp("page") / "report.html")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_asks_for_nothing_and_every_figure_shows(browser, page, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get(page.as_uri())
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    sent = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    asked = {each["request"]["url"] for each in sent if each["documentURL"] == page.as_uri()}
    assert {url for url in asked if not url.startswith("data:")} == {page.as_uri()}
    assert browser.get_log("browser") == []  # where a request that the page's policy blocked would show

    sizes = browser.execute_script("return [...document.images].map(i => [i.naturalWidth, i.width, i.height])")
    assert len(sizes) == page.read_text().count("<figure>") >= 8
    assert all(natural > 0 and shown > 250 and height > 100 for natural, shown, height in sizes)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
