import os
import shutil
import threading
from contextlib import contextmanager

import httpx
from playwright.sync_api import sync_playwright

from langchain_memento.service.server import Server

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]  # emulating one is slow


@contextmanager
def serve(memory, start=None):
    """Yields the page's address."""
    with Server(memory, 0, start) as server:
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield server.url
        finally:
            server.stop()
            thread.join()


@contextmanager
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM, args=NO_GPU)
        yield chromium
        chromium.close()


class Client(httpx.Client):
    """Calls the page's routes as the page does."""

    def __init__(self, url):
        address = httpx.URL(url)
        headers = {"Authorization": f"Bearer {address.params['token']}"}
        base = address.copy_with(query=None, fragment=None)
        super().__init__(base_url=base, headers=headers, timeout=600, trust_env=False)

    def ask(self, route, **parameters):
        return self.post(f"/api/{route}", json=parameters).raise_for_status().json()
