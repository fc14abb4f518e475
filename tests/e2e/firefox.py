"""Drives headless Firefox with real mouse and key events, over WebDriver BiDi on loopback."""

import atexit
import base64
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from struct import pack
from typing import Any

from browser import UNTIL_DRAWN, Browser

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
# No name resolves, and nothing that would ask for one is started.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "app.update.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.region.update.enabled": False,
    "browser.safebrowsing.update.enabled": False,
    "browser.topsites.contile.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "layout.css.prefers-color-scheme.content-override": 1,  # light
}
KEYS = {
    "Backspace": "\ue003",
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Escape": "\ue00c",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}
MASK = 0x5A  # a WebSocket's client must mask what it sends
CONTROL = "\ue009"


class Firefox(Browser):
    def __init__(self, width: int = 1400, height: int = 900) -> None:
        self.folder = tempfile.TemporaryDirectory()
        lines = (
            f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in PREFERENCES.items()
        )
        Path(self.folder.name, "user.js").write_text("".join(lines))
        log = Path(self.folder.name, "messages.txt")
        writer = os.open(log, os.O_WRONLY | os.O_CREAT)
        self.process = subprocess.Popen(
            [str(FIREFOX), "--headless", "--no-remote", "--profile", self.folder.name]
            + ["--remote-debugging-port", "0", "about:blank"],
            env={**os.environ, "HOME": self.folder.name, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=writer,
        )
        os.close(writer)
        atexit.register(self.process.kill)  # also if the connection fails
        while not (found := re.search(rb"ws://.*:(\d+)\n", log.read_bytes())):
            if self.process.poll() is not None:
                raise EOFError(f"Firefox has ended: {log.read_text()}")
            time.sleep(0.05)
        self.connect(int(found[1]))
        self.last_id = 0
        self.events: list[Any] = []
        self.call("session.new", capabilities={})
        events = ["log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"]
        self.context = self.call("browsingContext.getTree")["contexts"][0]["context"]
        self.call("session.subscribe", events=events, contexts=[self.context])
        self.resize(width, height)

    def connect(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), 120)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.incoming = self.socket.makefile("rb")
        self.socket.sendall(
            f"GET /session HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n"
            "Upgrade: websocket\r\nConnection: Upgrade\r\n"
            f"Sec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}\r\n"
            "Sec-WebSocket-Version: 13\r\n\r\n".encode()
        )
        answer = b"".join(iter(lambda: self.incoming.readline().strip(), b""))
        if not answer.startswith(b"HTTP/1.1 101"):
            raise ConnectionError(f"Firefox refused the connection: {answer!r}")

    def close(self) -> None:
        self.process.terminate()
        self.process.wait(60)
        self.incoming.close()
        self.socket.close()
        shutil.rmtree(self.folder.name, ignore_errors=True)
        self.folder.cleanup()

    def receive(self) -> Any:
        text, is_last = b"", False
        while not is_last:
            header = self.incoming.read(2)
            if not header:
                raise EOFError("Firefox has ended")
            is_last, size = header[0] >= 0x80, header[1]
            if size >= 126:
                size = int.from_bytes(self.incoming.read(2 if size == 126 else 8), "big")
            text += self.incoming.read(size)
        message = json.loads(text)
        if message["type"] == "event":
            self.events.append(message)
        return message

    def call(self, method: str, **parameters: Any) -> Any:
        self.last_id += 1
        text = json.dumps({"id": self.last_id, "method": method, "params": parameters}).encode()
        size = pack(">B", 0x80 | len(text)) if len(text) < 126 else pack(">BH", 0x80 | 126, len(text))
        masked = bytes(byte ^ MASK for byte in text)
        self.socket.sendall(b"\x81" + size + bytes([MASK] * 4) + masked)
        while (message := self.receive()).get("id") != self.last_id:
            pass
        if message["type"] == "error":
            raise RuntimeError(f"{method}: {message['message']}")
        return message["result"]

    def evaluate(self, expression: str) -> Any:
        answer = self.call(
            "script.evaluate",
            expression=f"(async () => JSON.stringify(await ({expression}) ?? null))()",
            target={"context": self.context},
            awaitPromise=True,
        )
        if answer["type"] == "exception":
            raise RuntimeError(f"{expression}: {answer['exceptionDetails']['text']}")
        return json.loads(answer["result"]["value"])

    def complaints(self) -> list[Any]:
        return self.seen("log.entryAdded", "browsingContext.userPromptOpened")

    def requests(self) -> list[str]:
        urls = (event["request"]["url"] for event in self.seen("network.beforeRequestSent"))
        return [url for url in urls if not url.startswith("data:font/")]  # that of Firefox's own controls

    def load(self, url: str | None) -> float:
        if url:
            self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")
        else:
            self.call("browsingContext.reload", context=self.context, wait="complete")
        if self.complaints():
            raise RuntimeError(f"{url}: {self.complaints()}")
        return float(self.evaluate(UNTIL_DRAWN)) / 1000

    def resize(self, width: int, height: int) -> None:
        self.call(
            "browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height}
        )

    def act(self, kind: str, actions: list[Any]) -> None:
        self.call(
            "input.performActions",
            context=self.context,
            actions=[{"type": kind, "id": kind, "actions": actions}],
        )

    def mouse(self, kind: str, x: float, y: float) -> None:
        move = {"type": "pointerMove", "x": round(x), "y": round(y)}
        button = {"type": "pointerDown" if kind == "Pressed" else "pointerUp", "button": 0}
        self.act("pointer", [move] if kind == "Moved" else [move, button])

    def press(self, *keys: str) -> None:
        self.act(
            "key",
            [{"type": way, "value": KEYS.get(key, key)} for key in keys for way in ("keyDown", "keyUp")],
        )

    def paste(self) -> None:
        strokes = [("keyDown", CONTROL), ("keyDown", "v"), ("keyUp", "v"), ("keyUp", CONTROL)]
        self.act("key", [{"type": way, "value": key} for way, key in strokes])

    def screenshot(self, path: Path) -> None:
        path.write_bytes(
            base64.b64decode(self.call("browsingContext.captureScreenshot", context=self.context)["data"])
        )
