"""The page in real Chromium, over the real embedding model."""

import os
import shutil

import pytest
from playwright.sync_api import expect

from tests.service.serving import browser, serve

pytestmark = pytest.mark.stores("sqlite")

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"


@pytest.fixture
def visit(real):
    if not (os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("no chromium on PATH, and CHROMIUM is not set")
    problems = []
    expect.set_options(timeout=30_000)
    with serve(real) as url, browser() as page:
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(url[:17]) or problems.append(sent.url))
        yield lambda: page.goto(url) and page
    assert problems == []


def search(page, question):
    page.keyboard.press("/")
    page.keyboard.type(question)
    page.keyboard.press("Enter")
    return page.locator("#search")


def test_a_correction_by_keyboard_changes_the_next_recall(real, visit):
    real.add_case("When do you open?", "At nine.")
    known = real.record("What time do you open?", "At nine.")
    real.record("How do I reset my PIN?", "Call us.", session_id="other")
    page = visit()
    expect(page.locator("#queue .card")).to_contain_text("How do I reset my PIN?")
    found = search(page, "I forgot my PIN")
    expect(found).to_contain_text("Score")
    expect(found).not_to_contain_text("confidence")

    page.keyboard.press("c")
    page.keyboard.type("Open Settings > Card > PIN.")
    page.keyboard.press("Enter")
    expect(found.locator(".result").first).to_contain_text("Open Settings > Card > PIN.")
    expect(found.locator(".result").first).to_contain_text("confidence")
    expect(page.locator("#events")).to_contain_text("FEEDBACK", ignore_case=True)
    assert real.suggest("I forgot my PIN").answer == "Open Settings > Card > PIN."

    expect(page.locator("#queue .card")).to_contain_text("What time do you open?")
    page.keyboard.press("g")
    expect(page.locator("#queue")).to_contain_text("Nothing waits")
    assert real.get(known).reward == 1


def test_a_write_elsewhere_appears_and_a_lost_fact_is_diagnosed(real, visit):
    real.remember("home/city", "Leeds")
    page = visit()
    expect(page.locator("#profile")).to_contain_text("Leeds")
    real.remember("home/city", "Porto")
    expect(page.locator("#profile")).to_contain_text("Porto")
    page.get_by_label("Key or question").fill("home/city")
    page.get_by_label("Expected").fill("Leeds")
    page.get_by_role("button", name="Diagnose", exact=True).click()
    expect(page.locator("#diagnose")).to_contain_text("overwritten")


def test_stored_markup_stays_text(real, visit):
    user = real.for_user(MARKUP)
    user.record(MARKUP, MARKUP, id=MARKUP)
    user.remember("note/markup", MARKUP)
    page = visit()
    for panel in (page.locator("#queue"), page.locator("#profile"), search(page, MARKUP)):
        expect(panel).to_contain_text(MARKUP)
    assert (page.locator("img").count(), page.title()) == (0, "Memento")
