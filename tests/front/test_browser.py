import numpy as np
import pytest
from selenium.webdriver.common.keys import Keys

from tests.front.browser import browsing
from tests.front.pages import serving

pytestmark = pytest.mark.system

NAME = "<img src=x> é/#"
LIVE = "document.getElementById('no-picture')?.hidden && !document.querySelector('main').inert"


def near(points):
    return pytest.approx(np.array(points), abs=0.02)


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_draw_a_zone_see_it_fire_and_play_the_clip(tmp_path, busy_video, screen):
    corners = [(0.4, 0.3), (0.8, 0.3), (0.8, 0.9), (0.4, 0.9)]
    with serving(tmp_path, busy_video, detection__quiet_s=0.5) as page, browsing(page.url, screen) as browser:
        browser.until(LIVE)
        browser.click("#add .zones")
        for corner in corners:
            browser.stroke(corner)
        browser.find("#new-name").clear()
        browser.find("#new-name").send_keys(NAME)
        browser.click("#finish")
        [zone] = page.run.wait_until(lambda: page.settings()["zones"])
        assert (zone["name"], zone["points"]) == (NAME, near(corners))

        browser.find("#shapes .occupied")
        assert page.run.wait_printed("zone_enter")["zone"] == NAME
        assert browser.value("document.getElementById('shape-labels').textContent").startswith(NAME)
        assert browser.value("document.documentElement.scrollWidth <= innerWidth")

        if screen == "phone":
            browser.click("nav [data-tab=events]")
        browser.until(f"""[...document.querySelectorAll('.event:has(img)')]
            .filter((card) => card.textContent.includes({NAME!r}) && !card.textContent.includes('ongoing'))
            .some((card) => (card.click(), true))""")
        browser.until("clip.played.length && clip.played.end(0) > clip.played.start(0) + 0.3")
        assert browser.value("clip.videoWidth") == 320
        browser.value("clip.pause(), clip.currentTime = clip.duration - 0.5")
        browser.until("!clip.seeking && clip.currentTime > clip.duration - 0.6")
        assert not browser.all("img[src=x]")
        assert browser.errors() == []


def test_sign_in_then_drag_reshape_rename_delete_and_disarm_by_touch(tmp_path, busy_video):
    with serving(tmp_path, busy_video, web__hosts=["cam.example"]) as page, browsing(page.url, "phone") as browser:
        token = (page.run.state / "web-token").read_text().strip()

        def wait_for_setting(key, condition):
            def met():
                settings = page.ask("/api/state", Authorization=f"Bearer {token}").json()["settings"]
                return condition(settings[key])

            page.run.wait_until(met)

        browser.find("[name=token]").send_keys(token, Keys.ENTER)
        browser.until(LIVE)
        assert browser.driver.current_url == page.url

        browser.click("#add .ignore")
        browser.stroke((0.1, 0.2), (0.2, 0.3), (0.5, 0.6))
        browser.click("#finish")
        wait_for_setting("ignore", lambda areas: areas and areas[0]["points"][2] == near((0.5, 0.6)))
        browser.stroke((0.3, 0.4))
        browser.stroke((0.5, 0.6), (0.55, 0.7), (0.6, 0.8))
        wait_for_setting("ignore", lambda areas: areas[0]["points"][2] == near((0.6, 0.8)))
        browser.stroke((0.3, 0.2), (0.3, 0.15), (0.3, 0.1))
        wait_for_setting("ignore", lambda areas: areas[0]["points"][1] == near((0.3, 0.1)))
        browser.click("#shape-list button")
        wait_for_setting("ignore", lambda areas: not areas)
        browser.click("#notice button")
        wait_for_setting("ignore", lambda areas: areas and len(areas[0]["points"]) == 5)

        browser.click("#add .lines")
        browser.stroke((0.7, 0.9), (0.7, 0.5), (0.7, 0.1))
        browser.click("#finish")
        browser.find("#shape-list .lines input").send_keys("b", Keys.ENTER)
        wait_for_setting("lines", lambda lines: lines and lines[0]["name"] == "Line 1b")
        assert page.run.wait_printed("line_cross")["direction"] == "right"

        browser.click("#armed")
        wait_for_setting("armed", lambda armed: not armed)
        page.run.stop()
        browser.until("document.getElementById('condition').textContent === 'Offline'")
