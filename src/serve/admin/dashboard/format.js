export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; bytes >= 1023.95 && unit < units.length - 1; unit++) {
    bytes /= 1024;
  }
  return `${bytes.toFixed(unit === 0 ? 0 : 1)} ${units[unit]}`;
}

export function count(number, singular, plural = `${singular}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? singular : plural}`;
}

export function duration(seconds) {
  const [length, name] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([unit]) => seconds >= unit) ?? [1, "second"];
  return count(Math.floor(seconds / length), name);
}

export const dateAndTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const times = (number) => (number === 1 ? "once" : count(number, "time"));

/** Rounds down, so that 100% means no miss at all. */
export const percent = (part, whole) => `${Math.floor((1000 * part) / whole) / 10}%`;

export const shortId = (id) => id.slice(0, 10);
export const shortRef = (name) => name.replace(/^refs\/(heads|tags)\//, "");

/** Of the requests for content, how many the store answered. Probes and refusals are not for content. */
export function hitsOf(requests) {
  const hits = requests.hit + requests.revalidated + requests.stale;
  return { hits, asked: hits + requests.miss + requests.relayed + requests.error };
}
