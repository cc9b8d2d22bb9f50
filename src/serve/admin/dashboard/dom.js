// Builds the page from nodes and text alone. Nothing is ever parsed as HTML, so no URL or name can become markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

export function element(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Leaves equal text alone, so that a selection in it survives. */
export function setText(node, text) {
  if (node.textContent !== text) {
    node.textContent = text;
  }
}

/** A list's row: a URL as text, and the facts that are not empty under it. */
export function row(url, facts, ...more) {
  const detail = element("div", { class: "detail" }, facts.filter(Boolean).join(" · "));
  return element("li", {}, element("div", { class: "url" }, url), detail, ...more);
}

/**
 * Returns a function that shows the first few items in `list`, and more at each click on `button`. It leaves equal
 * items alone, so that a selection in them survives.
 */
export function firstFew(list, button, makeRow) {
  const FIRST_SHOWN = 6;
  const SHOWN_PER_CLICK = 200;
  let items = [];
  let shown = FIRST_SHOWN;
  const draw = () => {
    list.replaceChildren(...items.slice(0, shown).map(makeRow));
    button.hidden = items.length <= shown;
  };
  button.addEventListener("click", () => {
    shown += SHOWN_PER_CLICK;
    draw();
  });
  return (latest) => {
    if (JSON.stringify(latest) !== JSON.stringify(items)) {
      items = latest;
      draw();
    }
  };
}

/** A stretch of a meter. */
export function portion(kind, part, whole) {
  const node = element("span", { class: kind });
  node.style.width = `${whole > 0 ? (100 * part) / whole : 0}%`;
  return node;
}

/** Calls `load` when a <details> is opened, until it has once succeeded. */
export function onFirstOpen(details, target, load) {
  let started = false;
  details.addEventListener("toggle", async () => {
    if (!details.open || started) {
      return;
    }
    started = true;
    target.replaceChildren(element("p", { class: "muted" }, "Loading…"));
    try {
      target.replaceChildren(...(await load()).filter(Boolean));
    } catch (error) {
      started = false;
      target.replaceChildren(element("p", { class: "bad" }, error.message));
    }
  });
}
