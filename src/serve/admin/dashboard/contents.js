// The repositories and files of one snapshot, or those of all that match a search.

import { get } from "./api.js";
import { element, row } from "./dom.js";
import { count, shortId, shortRef, size } from "./format.js";
import { submoduleTree } from "./submodules.js";

const MOST_REFS_NAMED = 4;

function commonFacts(item, query) {
  return [
    item.credentials && "fetched with credentials",
    item.mirrors.length > 0 && `also at ${item.mirrors.join(", ")}`,
    !query.snapshot && `in ${item.snapshot}`,
  ];
}

function repositoryRow(repository, query) {
  const refs = Object.keys(repository.refs).map(shortRef);
  const facts = [
    `${repository.submodule ? "submodule at" : "head"} ${shortId(repository.head)}`,
    refs.length > MOST_REFS_NAMED ? count(refs.length, "ref") : refs.join(", "),
    repository.shallow && "shallow",
  ];
  return row(repository.url, [...facts, ...commonFacts(repository, query)], submoduleTree(repository));
}

function fileRow(file, query) {
  const facts = [
    file.package && `package ${file.package}`,
    file.status !== 200 && `a recorded ${file.status}`,
    size(file.size),
    `${file.pinned ? "pinned" : "not pinned"}, SHA-256 ${shortId(file.sha256)}`,
  ];
  return row(file.url, [...facts, ...commonFacts(file, query)]);
}

/** A titled list with its first page, and a button for each further one. Null if it would be empty. */
async function pagedList(title, page, makeRow, query) {
  const list = element("ul", { class: "rows" });
  const more = element("button", { type: "button" }, "Show more");
  let next = 0;
  const load = async () => {
    const after = next;
    const reply = await get(page, { ...query, after });
    if (next === after) { // Otherwise an earlier click has brought this page.
      list.append(...reply[page].map((item) => makeRow(item, query)));
      next = reply.next;
      more.hidden = next === null;
      more.textContent = "Show more";
    }
  };
  more.addEventListener("click", () => load().catch((error) => (more.textContent = `${error.message} Try again`)));
  await load();
  return list.children.length > 0 ? element("div", {}, element("h3", {}, title), list, more) : null;
}

/** `query` has `snapshot` or `q`, as the API takes them. */
export async function contents(query) {
  const lists = [pagedList("Repositories", "repositories", repositoryRow, query), pagedList("Files", "files", fileRow, query)];
  return (await Promise.all(lists)).filter(Boolean);
}
