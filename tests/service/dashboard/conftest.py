import pytest
from playwright.sync_api import expect

from langchain_memento import Memento
from tests.service.dashboard.steps import settle
from tests.service.serving import CHROMIUM, browser, serve


@pytest.fixture
def memory(path, toy):
    with Memento(
        path, embeddings=toy, redactor=lambda text: text.replace("Ana", "[NAME]")
    ) as opened:
        yield opened


@pytest.fixture
def ana(memory):
    return memory.for_user("ana")


@pytest.fixture(scope="module")
def chromium():
    """It lasts for one file only, because Playwright holds this thread's event loop."""
    if not CHROMIUM:
        pytest.skip("no chromium on PATH, and CHROMIUM is not set")
    expect.set_options(timeout=60_000)
    with browser() as opened:
        yield opened


@pytest.fixture
def page(chromium):
    """A page far from UTC. It fails the test if its code throws, or if it calls another host."""
    problems = []
    size = {"width": 1280, "height": 900}
    with chromium.new_context(viewport=size, timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security" in line.text and problems.append(line))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or problems.append(sent.url))
        yield page
    assert problems == []


@pytest.fixture
def url(memory):
    with serve(memory) as address:
        yield address


@pytest.fixture
def visit(url, page):
    def opened(place=""):
        page.goto(f"{url}#{place}")
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        settle(page)
        return page

    return opened
