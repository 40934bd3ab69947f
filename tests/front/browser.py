"""Headless Chromium, driven as a person would drive it."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By

from tests.support.running import wait_for

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
SCREENS = {
    "desktop": {"width": 1320, "height": 900, "pixelRatio": 1, "touch": False, "mobile": False},
    "phone": {"width": 390, "height": 844, "pixelRatio": 2, "touch": True, "mobile": True},
}


class Browser:
    def __init__(self, driver, touch):
        self.driver = driver
        self._pointer = "touch" if touch else "mouse"

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector):
        return wait_for(lambda: self.all(selector), 90)[0]

    def click(self, selector):
        element = self.find(selector)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def value(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def until(self, expression):
        return wait_for(lambda: self.value(expression), 90)

    def stroke(self, *points):
        """Press, move through points given as fractions of the picture, and let go. One point is a tap."""
        self.value("scrollTo({top: 0, behavior: 'instant'})")
        box = self.value("document.getElementById('stage').getBoundingClientRect().toJSON()")
        actions = ActionBuilder(self.driver, PointerInput(self._pointer, "hand"), duration=50)
        for number, (x, y) in enumerate(points):
            actions.pointer_action.move_to_location(box["x"] + x * box["width"], box["y"] + y * box["height"])
            if number == 0:
                actions.pointer_action.pointer_down()
        actions.pointer_action.pointer_up()
        actions.perform()

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]


@contextmanager
def browsing(url, screen):
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert browser and driver, "Chromium is not installed; tools/test --system installs it"
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": SCREENS[screen]})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        chrome.get(url)
        yield Browser(chrome, SCREENS[screen]["touch"])
