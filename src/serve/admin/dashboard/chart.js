// Bytes sent as bars, and the hit ratio as a line over them.

import { get } from "./api.js";
import { byId, setText, shape } from "./dom.js";
import { count, hitsOf, percent, size } from "./format.js";

const POINTS = 60;
const DAY = 86_400;
const MARGIN = { left: 64, right: 40, top: 10, bottom: 22 };

const chart = byId("chart");
let traffic = null;
/** The index of the bar that is being read, if any. */
let cursor = null;

const chosenStep = () => Number(document.querySelector("input[name=step]:checked").value);
export const chosenSpan = () => POINTS * chosenStep();
const barWidth = () => Math.max(0, chart.clientWidth - MARGIN.left - MARGIN.right) / traffic.points.length;

function timeLabel(seconds, isExact) {
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const date = { month: "short", day: "numeric" };
  const isLong = POINTS * traffic.step > DAY;
  const style = isLong ? { ...date, ...(isExact && clock) } : { ...clock, second: isExact ? "2-digit" : undefined };
  return new Date(seconds * 1000).toLocaleString([], style);
}

function describe(points) {
  const sum = (value) => points.reduce((total, point) => total + value(point), 0);
  const asked = sum((point) => hitsOf(point.requests).asked);
  if (asked === 0) {
    return "no requests";
  }
  const hits = sum((point) => hitsOf(point.requests).hits);
  const bytes = `${size(sum((point) => point.sent_bytes))} sent, ${size(sum((point) => point.saved_bytes))} saved`;
  return `${count(asked, "request")}, ${percent(hits, asked)} hits, ${bytes}`;
}

function axes(x, y, top) {
  const { points } = traffic;
  const label = (left, height, anchor, text) => shape("text", { x: left, y: height + 4, "text-anchor": anchor }, text);
  const levels = [0, 0.5, 1].flatMap((level) => [
    shape("line", { x1: x(0), x2: x(points.length), y1: y(level), y2: y(level) }),
    label(x(0) - 6, y(level), "end", size(level * top).replace(".0 ", " ")),
    label(x(points.length) + 6, y(level), "start", `${level * 100}%`),
  ]);
  const time = (index, anchor) => label(x(index), y(0) + 13, anchor, timeLabel(points[index].time));
  return [...levels, time(0, "start"), time(points.length / 2, "middle"), label(x(points.length), y(0) + 13, "end", "now")];
}

function bars(x, y, top) {
  const bar = (kind, index, from, to) =>
    to > from && shape("rect", { class: kind, x: x(index + 0.1), width: 0.8 * barWidth(), y: y(to / top), height: y(from / top) - y(to / top) });
  return traffic.points.flatMap((point, index) => [
    bar("saved", index, 0, point.saved_bytes),
    bar("fetched", index, point.saved_bytes, point.sent_bytes),
  ]);
}

/** A step with no request has no ratio, so the line breaks there. */
function ratioLine(x, y) {
  const places = traffic.points.map((point, index) => {
    const { hits, asked } = hitsOf(point.requests);
    return asked > 0 && { cx: x(index + 0.5), cy: y(hits / asked) };
  });
  const path = places.map((place, index) => (place ? `${places[index - 1] ? "L" : "M"}${place.cx} ${place.cy}` : "")).join("");
  return [shape("path", { d: path }), ...places.map((place) => place && shape("circle", { class: "ratio", r: 1.8, ...place }))];
}

function draw() {
  if (!traffic) {
    return;
  }
  const { points } = traffic;
  const { clientWidth: width, clientHeight: height } = chart;
  const top = 2 ** Math.ceil(Math.log2(Math.max(1024, ...points.map((point) => point.sent_bytes))));
  const x = (index) => MARGIN.left + index * barWidth();
  const y = (share) => MARGIN.top + (1 - share) * (height - MARGIN.top - MARGIN.bottom);
  const marker = cursor !== null && shape("rect", { class: "cursor", x: x(cursor), width: barWidth(), y: y(1), height: y(0) - y(1) });
  const parts = [marker, ...axes(x, y, top), ...bars(x, y, top), ...ratioLine(x, y)];
  chart.replaceChildren(shape("svg", { width, height, "aria-hidden": "true" }, ...parts));

  // Read aloud only while someone steps through the bars.
  byId("reading").setAttribute("aria-live", cursor === null ? "off" : "polite");
  const when = cursor === null ? "In this span" : `From ${timeLabel(points[cursor].time, true)}`;
  setText(byId("reading"), `${when}: ${describe(cursor === null ? points : [points[cursor]])}.`);
}

function moveCursor(index) {
  if (traffic) {
    cursor = index === null ? null : Math.max(0, Math.min(traffic.points.length - 1, index));
    draw();
  }
}

/** The longest span, up to a day, that the history fills a third of. */
export function chooseSpan(age) {
  const inputs = [...document.querySelectorAll("input[name=step]")];
  (inputs.filter((input) => Math.min(3 * age, DAY) >= POINTS * input.value).pop() ?? inputs[0]).checked = true;
}

export async function refreshChart() {
  const fetched = await get("traffic", { step: chosenStep() });
  if (fetched.step === chosenStep()) {
    traffic = fetched;
    draw();
  }
}

chart.addEventListener("keydown", (event) => {
  const from = cursor ?? traffic?.points.length;
  const index = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: Infinity, Escape: null }[event.key];
  if (index !== undefined) {
    event.preventDefault();
    moveCursor(index);
  }
});
for (const name of ["pointermove", "pointerdown"]) {
  chart.addEventListener(name, (event) => {
    moveCursor(traffic && Math.floor((event.clientX - chart.getBoundingClientRect().left - MARGIN.left) / barWidth()));
  });
}
// A finger leaves as it lifts, and its reading should stay.
chart.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && moveCursor(null));
chart.addEventListener("blur", () => moveCursor(null));
for (const input of document.querySelectorAll("input[name=step]")) {
  input.addEventListener("change", () => refreshChart().catch((error) => setText(byId("reading"), error.message)));
}
new ResizeObserver(draw).observe(chart);
