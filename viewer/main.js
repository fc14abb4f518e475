// Starts the viewer on the data that the page holds.
import { Trace } from "./data.js";
import { find } from "./dom.js";
import { Viewer } from "./viewer.js";

const viewer = new Viewer(new Trace(JSON.parse(find("#profile", HTMLScriptElement).text)));
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
viewer.setTheme(prefersDark.matches);
prefersDark.addEventListener("change", () => viewer.setTheme(prefersDark.matches));
viewer.focusMain();

// For the benchmark and the tests: a task queued from a frame's callback runs once that frame is painted.
requestAnimationFrame(() => setTimeout(() => performance.mark("drawn")));
