import { get } from "./api.js";
import { element, onFirstOpen } from "./dom.js";
import { shortId, shortRef } from "./format.js";

function branch(submodules, attributes = {}) {
  const leaf = ({ path, url, commit, held, submodules: below }) =>
    element(
      "li",
      {},
      element("span", { class: "url" }, path),
      " ",
      !held && element("span", { class: "tag bad" }, "not held"),
      element("span", { class: "detail url" }, `${url} at ${shortId(commit)}`),
      below.length > 0 && branch(below),
    );
  return element("ul", attributes, ...submodules.map(leaf));
}

async function treeAt(repository, commit) {
  const { submodules, complete } = await get("submodules", { repository: repository.url, commit });
  return [
    submodules.length > 0 ? branch(submodules, { class: "tree" }) : element("p", { class: "muted" }, "It has none there."),
    !complete && element("p", { class: "muted" }, "The tree goes on beyond what is shown."),
  ].filter(Boolean);
}

/** The head first, and then every other commit that the repository was packed at. */
function commitChooser(repository, tree) {
  const refs = Object.entries(repository.refs).map(([name, id]) => [shortRef(name), id]);
  const pins = repository.pins.map((id) => [shortId(id), id]);
  const others = [...refs, ...pins].filter(([, id]) => id !== repository.head);
  if (others.length === 0) {
    return null;
  }
  const options = [["HEAD", repository.head], ...others].map(([name, id]) => element("option", { value: id }, name));
  const chooser = element("select", {}, ...options);
  chooser.addEventListener("change", async () => {
    const commit = chooser.value;
    const nodes = await treeAt(repository, commit).catch((error) => [element("p", { class: "bad" }, error.message)]);
    if (chooser.value === commit) {
      tree.replaceChildren(...nodes);
    }
  });
  return element("p", {}, element("label", {}, "At ", chooser));
}

/** A <details> that opens on the repository's tree of submodules. */
export function submoduleTree(repository) {
  const body = element("div");
  const details = element("details", { class: "submodules" }, element("summary", {}, "Submodules"), body);
  onFirstOpen(details, body, async () => {
    const tree = element("div", {}, ...(await treeAt(repository, repository.head)));
    return [commitChooser(repository, tree), tree];
  });
  return details;
}
