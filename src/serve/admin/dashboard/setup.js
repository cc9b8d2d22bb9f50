// The page holds every shell's set-up. This shows one at a time, and adds the buttons that copy.

import { element } from "./dom.js";

/** A page that came over plain http has no navigator.clipboard. If all fails, the text is left selected. */
async function copy(code) {
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    return true;
  } catch {
    return document.execCommand("copy");
  }
}

function addCopyButton(pre) {
  const code = pre.querySelector("code");
  const button = element("button", { type: "button", "aria-live": "polite" }, "Copy");
  button.addEventListener("click", async () => {
    button.textContent = (await copy(code)) ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  pre.append(button);
}

function showChosenShell() {
  const chosen = document.querySelector("input[name=shell]:checked").value;
  for (const panel of document.querySelectorAll("[data-shell]")) {
    panel.hidden = panel.dataset.shell !== chosen;
  }
}

export function startSetup() {
  if (navigator.userAgent.includes("Windows")) {
    document.querySelector("input[name=shell][value=powershell]").checked = true;
  }
  document.querySelectorAll("#setup pre").forEach(addCopyButton);
  document.querySelectorAll("input[name=shell]").forEach((input) => input.addEventListener("change", showChosenShell));
  showChosenShell();
}
