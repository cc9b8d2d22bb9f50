// The clients and hosts with the most bytes, over the chart's span.

import { get } from "./api.js";
import { chosenSpan } from "./chart.js";
import { byId, element, firstFew, portion, setText } from "./dom.js";
import { count, dateAndTime, size } from "./format.js";

const HOUR = 3600;

function rankedRow({ name, address, requests, sent_bytes: sent, saved_bytes: saved }, _index, [largest]) {
  const facts = [address && `at ${address}`, size(sent), count(requests, "request")].filter(Boolean).join(" · ");
  const parts = [portion("saved", saved, largest.sent_bytes), portion("fetched", sent - saved, largest.sent_bytes)];
  const meter = element("div", { class: "meter", title: `${size(saved)} saved` }, ...parts);
  return element("li", {}, element("span", { class: "url" }, name), element("span", { class: "detail" }, facts), meter);
}

const panels = ["clients", "hosts"].map((kind) => {
  const part = (selector) => byId(`top-${kind}`).querySelector(selector);
  return { kind, part, show: firstFew(part("ol"), part("button"), rankedRow) };
});

export async function refreshTop() {
  const span = chosenSpan();
  const top = await get("top", { hours: Math.ceil(span / HOUR) });
  for (const { kind, part, show } of span === chosenSpan() ? panels : []) {
    setText(part(".since"), `since ${dateAndTime(1000 * top.since)}`);
    part(".none").hidden = top[kind].length > 0;
    show(top[kind]);
  }
}
