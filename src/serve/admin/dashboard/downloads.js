import { get } from "./api.js";
import { byId, element, portion, row, setText } from "./dom.js";
import { size } from "./format.js";

const MOST_OF_EACH = 6;

function downloadRow({ url, client, bytes, size: whole, milliseconds }) {
  const facts = [
    client ? `to ${client}` : "from upstream",
    whole === null ? size(bytes) : `${size(bytes)} of ${size(whole)}`,
    milliseconds >= 500 && `${size((1000 * bytes) / milliseconds)}/s`,
  ];
  return row(url, facts, whole !== null && element("div", { class: "meter" }, portion(client ? "saved" : "fetched", bytes, whole)));
}

export async function refreshDownloads() {
  const { from_upstream: fetches, to_clients: deliveries } = await get("downloads");
  const shown = [fetches, deliveries].flatMap(({ oldest }) => oldest.slice(0, MOST_OF_EACH));
  byId("download-list").replaceChildren(...shown.map(downloadRow));
  const others = fetches.count + deliveries.count - shown.length;
  setText(byId("download-note"), others > 0 ? `And ${others.toLocaleString("en")} more.` : shown.length > 0 ? "" : "None just now.");
}
