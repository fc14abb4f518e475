"""What the drivers of Chromium and Firefox have in common."""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

UNTIL_DRAWN = """new Promise((resolve) =>
    new PerformanceObserver((marks) => resolve(marks.getEntries()[0].startTime))
        .observe({type: "mark", buffered: true}))"""
SECONDS_OF_PATIENCE = 60


class Browser(ABC):
    events: list[Any]

    @abstractmethod
    def evaluate(self, expression: str) -> Any: ...

    @abstractmethod
    def load(self, url: str | None) -> float:
        """None reloads. Returns the seconds from the start of the navigation until the page was painted."""

    @abstractmethod
    def mouse(self, kind: str, x: float, y: float) -> None:
        """The kind is Pressed, Moved or Released."""

    def open(self, page: Path, fragment: str = "") -> float:
        self.events.clear()
        return self.load(page.as_uri() + fragment)

    def seen(self, *methods: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] in methods]

    def wait_until(self, condition: str) -> None:
        self.evaluate(f"""(async () => {{
            for (const end = Date.now() + {1000 * SECONDS_OF_PATIENCE}; !({condition});) {{
                if (Date.now() > end) throw new Error("it never came true");
                await new Promise(requestAnimationFrame);
            }}
        }})()""")

    def travel(self, steps: int) -> None:
        """Back or Forward, within the page."""
        self.evaluate(f"""new Promise((resolve) => {{
            addEventListener("popstate", () => setTimeout(resolve), {{once: true}});
            history.go({steps});
        }})""")

    def bounds(self, selector: str) -> Any:
        return self.evaluate(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()"
        )

    def hover(self, x: float, y: float) -> None:
        self.mouse("Moved", x, y)

    def drag(self, x: float, y: float, to_x: float) -> None:
        self.mouse("Pressed", x, y)
        self.mouse("Moved", to_x, y)
        self.mouse("Released", to_x, y)

    def click(self, x: float, y: float) -> None:
        self.mouse("Pressed", x, y)
        self.mouse("Released", x, y)
