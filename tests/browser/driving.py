"""A real server and a real Chromium that reaches nothing but loopback."""

import io
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scipy.ndimage import distance_transform_edt

from tests.processes import OBSR, free_port

PATIENCE_MS = 1000 * int(os.environ.get("OBSR_TEST_PATIENCE_S", "60"))
CHROMIUM = os.environ.get("OBSR_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    # Only WebGL goes through the emulated GPU. Sending the whole page through it takes twice as long.
    "--use-angle=swiftshader-webgl",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    # Every request but those to loopback goes to a proxy that is not there.
    "--proxy-server=http://127.0.0.1:9",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def serving(home, command=OBSR, cwd=None):
    """Yields the address of a server that no page has been asked of yet."""
    port = free_port()
    environment = os.environ | {"OBSR_HOME": str(home), "OBSR_MIRROR": "http://127.0.0.1:9"}
    server = subprocess.Popen([*command, "app", "--port", str(port), "--no-browser"], env=environment, cwd=cwd)
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser
        browser.close()


def new_page(browser, height=900, width=1280, **options):
    context = browser.new_context(viewport={"width": width, "height": height}, **options)
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


def settle(page):
    """Wait until the page has been drawn and its script has stopped running."""
    expect(page.locator(".st-key-menu a, [data-testid=stException]").first).to_be_visible()
    for _ in range(2):
        page.wait_for_timeout(250)
        expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    assert not page.get_by_test_id("stException").all_inner_texts()


def visit(page, url):
    page.goto(url)
    settle(page)


def choose(page, label, option, within=None):
    (within or page).get_by_role("combobox", name=label).first.click()
    page.get_by_role("option", name=option).first.click()
    settle(page)


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()
    settle(page)


def open_popover(page, name):
    buttons = page.get_by_test_id("stMain").get_by_test_id("stPopoverButton")
    buttons.filter(has=page.get_by_text(name, exact=True)).first.click()
    expect(page.get_by_test_id("stPopoverBody")).to_be_visible()


def close_popover(page):
    page.locator(".st-key-heading").click(position={"x": 2, "y": 2})
    expect(page.get_by_test_id("stPopoverBody")).to_have_count(0)


@contextmanager
def popover(page, name):
    open_popover(page, name)
    yield page.get_by_test_id("stPopoverBody")
    settle(page)
    close_popover(page)


def more(page, tab):
    """Go to a tab that is one click further in."""
    open_popover(page, "More")
    press(page, tab)


def cell_size(page, resolution):
    choose(page, "Cell size", f"resolution {resolution})")


def switch(page, label):
    page.get_by_test_id("stCheckbox").get_by_text(label).click()
    settle(page)


def in_url(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def maps(page):
    return page.get_by_test_id("stDeckGlJsonChart")


def pixels(element):
    """One for each CSS pixel, whatever the screen's density."""
    image, box = Image.open(io.BytesIO(element.screenshot())).convert("RGB"), element.bounding_box()
    return np.asarray(image.resize((round(box["width"]), round(box["height"])), Image.Resampling.NEAREST)).astype(int)


def _has_colour(image, colour):
    return np.ptp(image, axis=2) > 60 if colour is None else np.abs(image - colour).sum(axis=2) < 40


def drawn(element, least=300, colour=None):
    """Wait for a map to show enough pixels of some colour, or of any strong one, and return its pixels."""
    for _ in range(60):
        image = pixels(element)
        count = _has_colour(image, colour).sum()
        if count >= least:
            return image
        element.page.wait_for_timeout(500)
    raise AssertionError(f"The map shows {count} such pixels.")


def coloured(element, least=300, colour=None):
    """As `drawn`, but return where those pixels are."""
    return _has_colour(drawn(element, least, colour), colour)


def on_a_cell(element):
    """The position of the most deeply coloured spot of a map."""
    y, x = np.unravel_index(
        distance_transform_edt(np.pad(coloured(element), 1)).argmax(), np.add(pixels(element).shape[:2], 2)
    )
    return {"x": int(x) - 1, "y": int(y) - 1}


def click_cell(element):
    """deck.gl takes a slow click for a press, and a busy machine makes clicks slow."""
    position = on_a_cell(element)
    for _ in range(10):
        element.click(position=position)
        element.page.wait_for_timeout(1000)
        settle(element.page)
        if "cell" in in_url(element.page):
            return
    raise AssertionError("No click selected a cell.")


def click_row(page, row):
    """Tables are drawn on a canvas, so rows are found by their height."""
    canvas = page.get_by_test_id("stDataFrame").first
    canvas.hover(position={"x": 60, "y": 33 * (row + 1) + 16})
    canvas.click(position={"x": 60, "y": 33 * (row + 1) + 16}, delay=50)
    settle(page)
