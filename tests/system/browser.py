"""Drives the console in a headless Chromium."""
import os
import shutil
from contextlib import suppress

import pytest

from harness import wait_until

DESKTOP = 1280, 900
PHONE = 360, 740
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"]


class Browser:
    """Elements are looked up afresh for each step, since the console replaces them."""

    def __init__(self, downloads):
        webdriver = pytest.importorskip("selenium.webdriver")
        programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
        if None in programs:
            pytest.skip("chromium or chromedriver is not on the path")
        options = webdriver.ChromeOptions()
        options.binary_location = programs[0]
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        options.accept_insecure_certs = True  # The tests' own authority is not among its roots.
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.downloads = downloads
        self.keys = webdriver.Keys
        errors = pytest.importorskip("selenium.common.exceptions")
        self.mishaps = (errors.StaleElementReferenceException,
                        errors.ElementClickInterceptedException)
        self.driver = webdriver.Chrome(options=options,
                                       service=webdriver.chrome.service.Service(programs[1]))
        self.mouse = lambda: webdriver.ActionChains(self.driver, duration=0)
        self.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Europe/Rome"})

    def close(self):
        self.driver.quit()

    def resize(self, size):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False})

    def visit(self, node, place=""):
        self.driver.get(f"{node.url}/#/{place}")

    def leave(self):
        """Gives the script errors and policy violations so far. A failed request is neither."""
        self.driver.get("about:blank")
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["source"] != "network"]

    def run(self, script, *values):
        return self.driver.execute_script(script, *values)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map((each) =>"
                        " (each.innerText ?? each.textContent).replace(/\\s+/g, ' ').trim())",
                        selector)

    def wait_for(self, text, selector="main"):
        """Gives the whole text of the first element that holds `text`."""
        try:
            return wait_until(lambda: [each for each in self.texts(selector) if text in each],
                              f"{text!r} in {selector}")[0]
        except AssertionError as error:
            raise AssertionError(f"{error}; the page says: {self.texts('body')}") from None

    def wait_for_rest(self):
        wait_until(lambda: self.texts("main h1") and not self.texts("[aria-busy]"), "the page")

    def wait_for_plot(self):
        """It is drawn in one frame, and again in the next, since that has changed its size."""
        self.find(".plot")
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def find(self, selector):
        return wait_until(lambda: self.run("return document.querySelector(arguments[0])", selector),
                          selector)

    def control(self, label):
        return wait_until(lambda: self.run(
            "return [...document.querySelectorAll('a, button, summary')]"
            ".find((each) => each.textContent === arguments[0])", label), f"the control {label}")

    def click(self, label, confirm=False):
        """Once the page has stopped moving. A click that did not reach its control is repeated."""
        def is_clicked():
            with suppress(*self.mishaps):
                control = self.control(label)
                self.wait_for_rest()
                control.click()
                return True

        wait_until(is_clicked, f"a click on {label}")
        if confirm:
            self.driver.switch_to.alert.accept()

    def fill(self, selector, text, enter=False):
        """As if pasted, since each key would cost a round trip and a frame."""
        self.run("arguments[0].focus(); arguments[0].select()", self.find(selector))
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})
        if enter:
            self.press(self.keys.ENTER)

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def overflow(self):
        """By how many pixels the page is wider than the window."""
        return self.run("const page = document.documentElement;"
                        "return page.scrollWidth - page.clientWidth")

    def focused(self):
        return self.run("return document.activeElement.textContent")
