"""A real Chromium that reaches nothing but loopback."""

import os

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

# Not loopback by name, so that a page gets no more rights than it has on a LAN.
HOST = "mirror.test"


class Browser(webdriver.Chrome):
    def __init__(self, folder):
        self.downloads = folder / "downloads"
        options = webdriver.ChromeOptions()
        for flag in (
            "--headless",
            "--no-proxy-server",
            "--disable-background-networking",
            "--disable-dev-shm-usage",
            f"--host-resolver-rules=MAP {HOST} 127.0.0.1, MAP * ~NOTFOUND",
            f"--user-data-dir={folder / 'profile'}",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        options.ignore_local_proxy_environment_variables()
        super().__init__(service=Service("/usr/bin/chromedriver"), options=options)
        self.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(self.downloads)})

    def visit(self, daemon, width=1280, scheme="light"):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 600}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.get(f"http://{HOST}:{daemon.port}/")

    def texts(self, selector):
        """Of the visible elements that match, read in one go, since the page keeps redrawing."""
        script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.execute_script(f"{script}.map(e => e.innerText ?? e.textContent)", selector)

    def press(self, *keys):
        webdriver.ActionChains(self).send_keys(*keys).perform()

    def tab_to(self, selector):
        for _ in range(100):
            self.press(webdriver.Keys.TAB)
            if self.execute_script("return document.activeElement.matches(arguments[0])", selector):
                return
        raise AssertionError(f"the keyboard does not reach {selector}")
