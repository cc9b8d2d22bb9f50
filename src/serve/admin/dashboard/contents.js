// The repositories and files of one snapshot, or those of all snapshots and the cache that match a search.

import { get } from "./api.js";
import { element, row } from "./dom.js";
import { count, shortId, shortRef, size } from "./format.js";
import { submoduleTree } from "./submodules.js";

const MOST_REFS_NAMED = 4;

function commonFacts(item, query) {
  return [
    item.credentials && "fetched with credentials",
    item.mirrors.length > 0 && `also at ${item.mirrors.join(", ")}`,
    !query.snapshot && `in ${item.snapshot ?? "the cache"}`,
  ];
}

function repositoryRow(repository, query) {
  const refs = Object.keys(repository.refs).map(shortRef);
  const facts = [
    `${repository.submodule ? "submodule at" : "head"} ${shortId(repository.head)}`,
    refs.length > MOST_REFS_NAMED ? count(refs.length, "ref") : refs.join(", "),
    repository.shallow && "shallow",
  ];
  return row(repository.url, [...facts, ...commonFacts(repository, query)], repository.snapshot && submoduleTree(repository));
}

/** Layers and some other files have only a digest for a name. */
const packageName = ({ name, version }) => name && !name.startsWith("sha256:") && `${name} ${version}`.trim();

function fileRow(file, query) {
  const facts = [
    packageName(file),
    file.status !== 200 && `a ${file.snapshot ? "recorded" : "cached"} ${file.status}`,
    size(file.size),
    `${file.snapshot ? (file.pinned ? "pinned, " : "not pinned, ") : ""}SHA-256 ${shortId(file.sha256)}`,
  ];
  const link = file.download && element("a", { class: "download", tabindex: -1, href: file.download, download: "" }, "Download");
  return row(file.url, [...facts, ...commonFacts(file, query)], link);
}

/** A list's many links are one stop for Tab, and the arrow keys go through them. */
function moveAmongLinks(event) {
  const links = [...event.currentTarget.querySelectorAll(".download")];
  const index = links.indexOf(event.target);
  const link = index >= 0 && links[index + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
  if (link) {
    event.preventDefault();
    link.focus();
  }
}

/** A titled list with its first page, and a button for each further one. Null if it would be empty. */
async function pagedList(title, kind, makeRow, query, isWanted) {
  const list = element("ul", { class: "rows" });
  const more = element("button", { type: "button" }, "Show more");
  let next = 0;
  const load = async () => {
    // In a large cache, a page may end before it has found anything.
    for (const known = list.children.length; next !== null && list.children.length === known && isWanted(); ) {
      const after = next;
      const reply = await get(`search/${kind}`, { ...query, after });
      if (next === after) { // Otherwise an earlier click has brought this page.
        list.append(...reply[kind].map((item) => makeRow(item, query)));
        next = reply.next;
      }
    }
    list.querySelector(".download")?.removeAttribute("tabindex");
    more.hidden = next === null;
    more.textContent = "Show more";
  };
  more.addEventListener("click", () => load().catch((error) => (more.textContent = `${error.message} Try again`)));
  list.addEventListener("keydown", moveAmongLinks);
  await load();
  return list.children.length > 0 ? element("div", {}, element("h3", {}, title), list, more) : null;
}

/** `query` has `snapshot` or `q`, as the API takes them. It stops looking once `isWanted` returns false. */
export async function contents(query, isWanted = () => true) {
  const lists = [
    pagedList("Repositories", "repositories", repositoryRow, query, isWanted),
    pagedList("Files", "files", fileRow, query, isWanted),
  ];
  return (await Promise.all(lists)).filter(Boolean);
}
