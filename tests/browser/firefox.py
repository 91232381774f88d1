"""Driving the system's Firefox over WebDriver BiDi, since Playwright needs a build of its own."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

from tests.browser.driving import PATIENCE, until

ENTER, CONTROL, HOME, RIGHT = "\ue007", "\ue009", "\ue011", "\ue014"  # WebDriver's codes for keys
_WAYS = ("Down", "Up")

# Under remote control Firefox turns off updates and telemetry. These stop its other networking.
_OFFLINE = {
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


def firefox_path():
    return shutil.which("firefox-esr") or shutil.which("firefox")


@contextmanager
def firefox(folder):
    """A tab of a new headless Firefox, whose profile and downloads are in the folder."""
    from websockets.sync.client import connect

    profile, log = folder / "profile", folder / "firefox.log"
    profile.mkdir()
    preferences = {
        **_OFFLINE,
        "browser.download.alwaysOpenPanel": False,
        "browser.download.dir": str(folder / "downloads"),
        "browser.download.folderList": 2,
    }
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [firefox_path(), "--headless", "--profile", profile, "--remote-debugging-port=0"]
    # Without the variable, a release ignores the preference for its settings server.
    environment = {**os.environ, "HOME": str(folder), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process,
    ):
        try:
            address = until(lambda: re.search(r"ws://127\.0\.0\.1:\d+(?=\n)", log.read_text()))
            with connect(f"{address[0]}/session", proxy=None, max_size=None) as connection:
                yield Tab(connection)
        finally:
            process.terminate()


class Tab:
    """Elements are named by CSS selectors, and waited for. Clicks and keys are the real thing."""

    def __init__(self, connection):
        self._connection, self.errors = connection, []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self._connection.send(json.dumps({"id": 0, "method": method, "params": params}))
        while (message := json.loads(self._connection.recv(PATIENCE)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, expression):
        target = {"context": self.context}
        reply = self.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert reply["type"] == "success", reply
        return reply["result"]

    def find(self, selector, text=""):
        """The first visible element that matches and holds the text, scrolled into view."""
        script = f"""{{
          const found = [...document.querySelectorAll({json.dumps(selector)})].find(
            (e) => e.checkVisibility() && e.textContent.includes({json.dumps(text)}));
          found?.scrollIntoView({{ block: "center" }});
          found;
        }}"""
        return {"sharedId": until(lambda: self.evaluate(script).get("sharedId"))}

    def click(self, selector, text=""):
        origin = {"type": "element", "element": self.find(selector, text)}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        self._perform("pointer", [move, *({"type": f"pointer{way}", "button": 0} for way in _WAYS)])

    def type(self, text):
        self._perform("key", [{"type": f"key{way}", "value": c} for c in text for way in _WAYS])

    def press(self, *keys):
        """All at once, as in Ctrl+S."""
        self._perform("key", [{"type": f"key{way}", "value": k} for way in _WAYS for k in keys])

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])
