// The page holds every shell's set-up. This shows one at a time, and adds the buttons that copy.

import { get } from "./api.js";
import { byId, element, setText } from "./dom.js";
import { size } from "./format.js";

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

export async function showPrograms() {
  const { programs } = await get("programs");
  if (programs.length === 0) {
    setText(byId("programs"), "This daemon is not a static build, so it has no mirror program to offer. Its operator can put a release's mirror-linux-x86_64 or mirror-linux-aarch64 beside it.");
    return;
  }
  const links = programs.flatMap(({ platform, size: bytes, sha256, download }, index) => [
    index > 0 && " or",
    " ",
    element("a", { href: download, download: "mirror", title: `SHA-256 ${sha256}` }, platform),
    ` (${size(bytes)})`,
  ]);
  byId("programs").replaceChildren("The mirror program is one static file, for", ...links.filter(Boolean), ".");
  setText(byId("program-path"), programs[0].download);
  setText(byId("program-name"), programs[0].download.slice(1));
  byId("get-program").hidden = false;
}

export function startSetup() {
  if (navigator.userAgent.includes("Windows")) {
    document.querySelector("input[name=shell][value=powershell]").checked = true;
  }
  document.querySelectorAll("#setup pre").forEach(addCopyButton);
  document.querySelectorAll("input[name=shell]").forEach((input) => input.addEventListener("change", showChosenShell));
  showChosenShell();
}
