"""Opens jitstack's HTML page in a browser, and reads what it shows."""

import json
import re
import unittest

from chromium import CHROMIUM, Chromium
from firefox import FIREFOX, Firefox
from harness import Case

ROW_HEIGHT = 19
GUTTER, RIGHT_MARGIN = 76, 8
PAINTED = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"


def own_name(name):
    return name.split("(")[0].split(".")[-1]


def data_of(page):
    return json.loads(re.search(r'id="profile">(.*?)</script>', page, re.DOTALL)[1])


class PageCase(Case):
    """Every page must get by without a console message, a dialog or a request."""

    @classmethod
    def setUpClass(cls):
        cls.browser = cls.driver()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        super().setUp()
        self.page = None
        self.pages_made = self.hovers = 0

    def tearDown(self):
        if self.page:
            self.browser.evaluate(PAINTED)
            self.assertEqual(self.browser.complaints(), [])
            self.assertLessEqual({url.split("#")[0] for url in self.browser.requests()}, {self.page.as_uri()})

    def open(self, *words, fragment=""):
        self.tearDown()
        self.pages_made += 1
        self.page = self.folder / f"page{self.pages_made}.html"
        self.jitstack("convert", *words, "-o", self.page)
        self.browser.open(self.page, fragment)

    def open_samples(self, *words, **options):
        self.open(*words, "--metric", "samples", **options)

    def resize(self, width, height):
        self.addCleanup(self.browser.resize, 1400, 900)
        self.browser.resize(width, height)

    def each(self, selector, expression):
        """The expression's value for each element `e`."""
        return self.browser.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => {expression})"
        )

    def texts(self, selector):
        """Of those that are displayed."""
        return [
            text for text in self.each(selector, "e.checkVisibility() && e.textContent") if text is not False
        ]

    def text(self, selector):
        return self.each(selector, "e.textContent")[0]

    def click(self, selector, start=""):
        """The first displayed element whose text has that start."""
        found = f"e.checkVisibility() && e.textContent.startsWith({json.dumps(start)})"
        box = self.browser.evaluate(f"""(() => {{
            const e = [...document.querySelectorAll({json.dumps(selector)})].find((e) => {found});
            e.scrollIntoView({{block: "nearest"}});
            return e.getClientRects()[0].toJSON();
        }})()""")
        self.browser.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def type_into(self, selector, text):
        self.each(selector, "(e.focus(), e.select())")
        self.browser.press(*text, "Enter")

    def pick(self, selector, start):
        option = f"[...e.options].find((option) => option.text.startsWith({json.dumps(start)}))"
        self.each(selector, f"(e.value = {option}.value, e.dispatchEvent(new Event('change')))")

    def switch_to(self, metric):
        self.click(f"#tabs [data-metric={metric}]")

    def metrics(self):
        return self.each("#tabs [data-metric]", "e.dataset.metric")

    def rows(self, table):
        """The exact costs and the full name in each row, in order."""
        more = "e.textContent.startsWith('Show more') && !e.click()"
        while self.each(f"{table} td[colspan]", more) == [True]:
            pass
        rows = self.each(f"{table} tr[data-name]", "[...e.cells].map((cell) => cell.title).filter(Boolean)")
        return [(*(json.loads(cost.replace(",", "")) for cost in row[:-1]), row[-1]) for row in rows]

    def listed(self):
        return [own_name(row[-1]) for row in self.rows("#methods")]

    def assert_agrees_with_report(self, *words):
        report = self.report(*words)
        self.assertTrue(report["methods"], words)
        self.assertEqual(
            sorted(self.rows("#methods")),
            sorted((m["self"], m["total"], m["name"]) for m in report["methods"]),
            words,
        )
        self.assertEqual(self.each("#selected", "Number(e.dataset.weight)"), [report["total"]], words)

    def in_graph(self, share, depth):
        self.browser.evaluate(PAINTED)
        box = self.browser.bounds("#flames")
        return box["x"] + share * box["width"], box["y"] + (depth + 0.5) * ROW_HEIGHT

    def share_of_range(self, seconds):
        start, end = self.each("#from, #to", "e.valueAsNumber")
        return (seconds - start) / (end - start)

    def in_timeline(self, seconds, y=35):
        """Only while the whole range is selected."""
        box = self.browser.bounds("#timeline")
        width = box["width"] - GUTTER - RIGHT_MARGIN
        return box["x"] + GUTTER + width * self.share_of_range(seconds), box["y"] + y

    def in_lane(self, label, seconds):
        self.browser.evaluate(PAINTED)
        tops = self.each("#lane-labels button", "[e.textContent, e.getBoundingClientRect().y]")
        box = self.browser.bounds("#tracks")
        top = next(top for text, top in tops if text.startswith(label))
        return box["x"] + box["width"] * self.share_of_range(seconds), top + 10

    def tooltip(self, point):
        self.hovers += 1
        self.browser.hover(point[0], point[1] + self.hovers % 2)  # Firefox reports no move to the same place
        return self.each("#tooltip:not([hidden]) > *", "e.textContent")

    def frame_at(self, share, depth):
        lines = self.tooltip(self.in_graph(share, depth))
        return own_name(lines[0]) if lines else None

    def pixel(self, canvas, x, y):
        """At a point of the window."""
        box = self.browser.bounds(canvas)
        # From a copy: Chromium comments on a canvas that is read twice.
        copy = "const copy = new OffscreenCanvas(e.width, e.height).getContext('2d'); copy.drawImage(e, 0, 0)"
        place = f"{x - box['x']}, {y - box['y']}, 1, 1"
        return tuple(self.each(canvas, f"{{ {copy}; return [...copy.getImageData({place}).data] }}")[0])

    def colour_at(self, share, depth):
        x, y = self.in_graph(share, depth)
        return self.pixel("#flames", x, y - 7)

    def lane_colour(self, label, seconds):
        """By its name in the style sheet."""
        x, y = self.in_lane(label, seconds)
        colour = "#" + bytes(self.pixel("#tracks", x, y - 7)[:3]).hex()
        names = ["running", "ready", "blocked", "idle", "pause", "life", "held"]
        known = self.each(
            "html", f"{names}.map((name) => getComputedStyle(e).getPropertyValue('--' + name))"
        )[0]
        return dict(zip(known, names)).get(colour)

    def labels_drawn(self):
        """The texts that the next drawing of the flame graph has."""
        return self.browser.evaluate(f"""(async () => {{
            const context = document.querySelector("#flames").getContext("2d"), texts = [];
            context.fillText = (text) => texts.push(text);
            document.querySelector("#graph").dispatchEvent(new Event("scroll"));
            await {PAINTED};
            delete context.fillText;
            return [...new Set(texts)].filter(Boolean);
        }})()""")


@unittest.skipUnless(CHROMIUM, "chromium is not on PATH")
class InChromium(PageCase):
    driver = Chromium

    def setUp(self):
        super().setUp()
        self.browser.prefer("light")


@unittest.skipUnless(FIREFOX, "firefox-esr is not on PATH")
class InFirefox(PageCase):
    driver = Firefox
