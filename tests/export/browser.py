"""Drives a headless Chromium through its DevTools pipe."""

from __future__ import annotations

import base64
import json
import os
import select
import signal
import subprocess
from pathlib import Path
from typing import Any

PATIENCE = 120.0

FLAGS = [
    "--headless",
    "--no-sandbox",  # it cannot be had as root, or in most containers
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--remote-debugging-pipe",
]


class Browser:
    """One tab. `events` has what it has told since the page was opened.

    It can reach no address, not even on loopback, but for localhost:port if a port is given.
    """

    def __init__(self, program: str, profile: Path, port: int | None = None) -> None:
        allowed = f"MAP localhost:{port} 127.0.0.1:{port}, " if port else ""
        rules = f"--host-resolver-rules={allowed}MAP * ~NOTFOUND"
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self._process = subprocess.Popen(
            [*shell, program, *FLAGS, rules, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={**os.environ, "HOME": str(profile)},
            start_new_session=True,
        )
        self._unread, self._calls = b"", 0
        self._session: dict[str, str] = {}
        self.events: list[Any] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def _receive(self) -> Any:
        pipe = self._process.stdout
        assert pipe
        while b"\0" not in self._unread:
            assert select.select([pipe], [], [], PATIENCE)[0], "Chromium does not answer"
            more = pipe.read(1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **params: Any) -> Any:
        assert self._process.stdin
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def told(self, method: str) -> list[Any]:
        return [each["params"] for each in self.events if each["method"] == method]

    def open(self, url: str, width: int = 1280, scheme: str = "light", script: bool = True) -> None:
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        self.call("Emulation.setScrollbarsHidden", hidden=True)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.call("Emulation.setScriptExecutionDisabled", value=not script)
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not self.told("Page.loadEventFired"):
            self._receive()

    def value(self, expression: str) -> Any:
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector: str, expression: str = "e.textContent") -> Any:
        """The expression's value for each element `e` that the selector finds."""
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.value(f"[...{found}].map(e => ({expression}))")

    def point(self, selector: str, share: float = 0.5, click: bool = False) -> None:
        """Moves the mouse to the first such element, that share of the way across it."""
        left, top, width, height = self.value(
            f"(e => (e.scrollIntoView({{block: 'center'}}), e = e.getBoundingClientRect(),"
            f"[e.x, e.y, e.width, e.height]))(document.querySelector({json.dumps(selector)}))"
        )
        place = {"x": left + width * share, "y": top + height / 2}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        for kind in ("mousePressed", "mouseReleased") if click else ():
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def picture(self) -> bytes:
        """All of the page, as a PNG."""
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        clip = {**size, "scale": 1}
        shot = self.call("Page.captureScreenshot", captureBeyondViewport=True, clip=clip)
        return base64.b64decode(shot["data"])

    def close(self) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
