"""What a person does on the page."""

from playwright.sync_api import expect


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def card(page, text):
    return page.locator("article", has_text=text)


def field(within, label):
    return within.get_by_label(label, exact=True)


def settle(page):
    expect(page.locator("[aria-busy]")).to_have_count(0)


def come_back(page):
    """Returning to the window makes the page look for changes at once."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def exchange(view, question, answer, reward=None, correction=None, **options):
    """Records an answer with the context that it was given, and rates it."""
    context = view.context(question, session_id=options.get("session_id", "default"))
    id = view.record(question, answer, context=context, **options)
    if reward is not None:
        view.feedback(id, reward, correction=correction, at=options.get("at"))
    return id
