"""The dashboard, in a real Chromium."""

import json
import re
import shutil
import socket
import tomllib
from urllib.parse import quote

import pytest
from browser import HOST, Browser
from machines import eventually
from samples import DEP, FRAME, FRESH, URL, entry
from selenium.webdriver import ActionChains, Keys

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)>"
LONG = "https://files.test/" + "long" * 100

# The lowest contrast between any text and what is behind it, as WCAG 2 defines that.
LOWEST_CONTRAST = """
const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
const linear = (value) => (value <= 10 ? value / 255 / 12.92 : ((value / 255 + 0.055) / 1.055) ** 2.4);
const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
const behind = (node) => {
  const colour = channels(getComputedStyle(node).backgroundColor);
  return colour[3] === 0 ? behind(node.parentElement) : colour;
};
const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
return Math.min(...[...document.querySelectorAll("body *")].filter(hasText).map((node) => {
  const ratio = light(channels(getComputedStyle(node).color)) / light(behind(node));
  return Math.max(ratio, 1 / ratio);
}));
"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("chromium")) as started:
        yield started


@pytest.fixture
def browser(chromium, serve):
    """Leaves the page before the daemon stops. No test may leave an error in the console."""
    chromium.get_log("browser")
    yield chromium
    errors = [line["message"] for line in chromium.get_log("browser") if line["level"] == "SEVERE"]
    chromium.get("about:blank")
    assert errors == []


@pytest.fixture
def daemon(serve, pack, origin, repository):
    """It holds a small framework whose every name is hostile, and has had three hits and a miss."""
    origin.put(URL, b"x" * 2048)
    origin.put(LONG, b"long")
    dep = repository(DEP).commit({"dep": "1"})
    repository(FRAME).commit({"v": "1"}, tag="v1")
    repository(FRAME).commit(submodules={MARKUP: (DEP, dep), "skipped": (f"{DEP}-gone", dep)}, tag="v2")
    manifest = f"description = {json.dumps(MARKUP)}\nnotes = {json.dumps(MARKUP)}\n"
    manifest += entry("git", url=FRAME, refs=["v2", "v1"], skip=["skipped"])
    started = serve(pack(manifest + entry("file", url=URL) + entry("file", url=LONG)))
    for url in (URL, URL, URL, f"{LONG}/<script>alert(1)</script>"):
        started.get(url)
    return started


def shows(browser, selector, *texts):
    eventually(lambda: browser.texts(selector) == list(texts))


def open_everything(browser):
    shows(browser, ".snapshot strong", "demo")
    browser.tab_to(".snapshot > summary")
    browser.press(Keys.ENTER)
    eventually(lambda: browser.texts(".submodules"))
    browser.tab_to(".submodules > summary")
    browser.press(Keys.ENTER)
    eventually(lambda: browser.texts(".tree") and browser.texts("#miss-list li"))


def test_the_figures_and_the_chart_follow_the_traffic(browser, daemon):
    browser.visit(daemon)
    shows(browser, "#ratio, #ratio-detail, #saved", "75%", "3 of 4 requests", "6.0 KiB")
    daemon.get(URL)
    shows(browser, "#ratio, #saved", "80%", "8.0 KiB")

    browser.tab_to("[name=step]")
    browser.press(Keys.ARROW_RIGHT, Keys.ARROW_RIGHT)
    browser.tab_to("#chart")
    browser.press(Keys.END)
    eventually(lambda: re.match(r"From [\d:]{8}: 5 requests, 80% hits, .* 8.0 KiB saved", browser.texts("#reading")[0]))
    assert len(browser.texts("#chart rect.saved")) == len(browser.texts("#chart circle")) == 1
    browser.press(Keys.ARROW_LEFT)
    assert browser.texts("#reading")[0].endswith(": no requests.")


def test_a_copied_command_sets_a_shell_up(browser, daemon, far):
    browser.visit(daemon)
    assert browser.texts("#fingerprint") == [far.mirror("ca").strip()]
    browser.tab_to("[data-shell=sh] button")
    browser.press(Keys.ENTER)
    shows(browser, "[data-shell=sh] button", "Copied")
    browser.tab_to("#search")
    ActionChains(browser).key_down(Keys.CONTROL).send_keys("v").key_up(Keys.CONTROL).perform()
    pasted = browser.execute_script("return document.activeElement.value")
    assert far.run("sh", "-ec", f"{pasted.replace(HOST, '127.0.0.1')}; curl -f {LONG}") == "long"

    browser.tab_to("[name=shell]")
    browser.press(Keys.ARROW_RIGHT, Keys.ARROW_RIGHT)
    assert browser.texts("[data-shell] code") == [f"irm http://{HOST}:{daemon.port}/env.ps1 | iex"]

    far.mirror("ca", "--rotate")
    daemon.reload()
    shows(browser, "#fingerprint", far.mirror("ca").strip())


def test_the_keyboard_opens_a_submodule_tree_and_every_name_in_it_is_text(browser, daemon):
    browser.visit(daemon)
    open_everything(browser)
    assert browser.texts(".tree li > .url:first-child, .tree .tag") == [MARKUP, "skipped", "not held"]
    assert browser.texts(".notes") == [MARKUP]
    assert browser.texts("#miss-list .url") == [f"{LONG}/%3Cscript%3Ealert(1)%3C/script%3E"]
    assert browser.execute_script("return document.querySelectorAll('main :is(img, script, .url a)').length") == 0
    loaded = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert {name.split("/")[2] for name in loaded} == {f"{HOST}:{daemon.port}"}

    browser.tab_to(".submodules select")
    browser.press("v1")
    eventually(lambda: "It has none there." in browser.texts(".submodules p"))


def test_a_search_finds_files_and_repositories_and_an_import_shows_by_itself(browser, daemon, pack_files, far):
    browser.visit(daemon)
    shows(browser, ".snapshot strong", "demo")
    browser.tab_to("#search")
    browser.press("ACME dep")
    shows(browser, "#results .url", DEP)
    browser.press(Keys.BACKSPACE * 8, "part")
    shows(browser, "#snapshot-note", "No snapshot holds anything like that.")

    far.mirror("import", pack_files({f"https://files.test/part-{n}": b"%d" % n for n in range(120)}, name="more"))
    eventually(lambda: len(browser.texts("#results .url")) == 100)
    browser.tab_to("#results button")
    browser.press(Keys.ENTER)
    eventually(lambda: len(set(browser.texts("#results .url"))) == 120)
    browser.tab_to("#search")
    browser.press(Keys.BACKSPACE * 4)
    shows(browser, ".snapshot strong", "more", "demo")


def test_a_new_miss_appears_and_the_button_downloads_its_manifest(browser, serve):
    daemon = serve()
    browser.visit(daemon)
    shows(browser, "#miss-count, #no-misses, #manifest", "0", "Nothing is missing that anyone has asked for.")
    daemon.get(URL)
    shows(browser, "#miss-list .url", URL)
    browser.tab_to("#manifest")
    browser.press(Keys.ENTER)
    saved = browser.downloads / "wanted.toml"
    eventually(lambda: saved.exists() and saved.stat().st_size)
    assert [file["url"] for file in tomllib.loads(saved.read_text())["file"]] == [URL]


def test_a_download_shows_while_it_lasts_and_a_stopped_daemon_is_said_to_be(browser, serve, pack_files):
    daemon = serve(pack_files({URL: bytes(64 << 20)}))
    browser.visit(daemon)
    with socket.create_connection(("127.0.0.1", daemon.port)) as link:
        link.sendall(f"GET {URL} HTTP/1.0\r\n\r\n".encode())
        shows(browser, "#download-list .url", URL)
        assert re.match(r"to 127.0.0.1 · .* of 64.0 MiB", browser.texts("#download-list .detail")[0])
    shows(browser, "#download-list li, #download-note", "None just now.")

    daemon.stop()
    assert "does not answer" in eventually(lambda: browser.texts("#problem"))[0]
    browser.get("about:blank")
    assert all("net::ERR_" in line["message"] for line in browser.get_log("browser"))


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [320, 1280])
def test_it_fits_the_screen_and_is_legible(browser, daemon, width, scheme):
    browser.visit(daemon, width, scheme)
    open_everything(browser)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert browser.execute_script(LOWEST_CONTRAST) >= 4.5
    red = browser.execute_script("return parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert (red < 128) == (scheme == "dark")


def test_the_top_lists_outlast_a_restart_and_the_disks_bar_shows_what_is_free(browser, daemon, serve, far):
    daemon.stop()
    browser.visit(serve())
    shows(browser, "#top-clients .url, #top-hosts .url", "127.0.0.1", "files.test")
    assert browser.texts("#top-hosts .detail")[0].endswith(" KiB · 4 requests")
    browser.tab_to("[name=step]")
    browser.press(Keys.ARROW_LEFT)
    eventually(lambda: re.fullmatch(r"\w{3} \d+", browser.texts("#chart text")[-2]))
    assert "4 requests" in browser.texts("#reading")[0]

    disk = shutil.disk_usage(far.store)
    widths = browser.execute_script("return [...disk.children].map(part => parseFloat(part.style.width))")
    assert widths == [pytest.approx(100 * disk.free / disk.total, abs=5)]
    assert "static" in eventually(lambda: browser.texts("#programs"))[0]


@pytest.mark.parametrize(("width", "scheme"), [(320, "dark"), (1280, "light")])
def test_an_outage_is_shown_as_text_until_it_ends(browser, origin, cache, width, scheme):
    url = f"{LONG}/<img>"
    origin.put(LONG, b"", status=503)
    daemon = cache()
    daemon.get(url)
    browser.visit(daemon, width, scheme)
    shows(browser, "#failure-list :is(.url, .bad)", f"{LONG}/%3Cimg%3E", "asking upstream: it answered 503")
    eventually(lambda: browser.texts("#failed-note"))
    assert (browser.texts("#no-misses"), "1 URL" in browser.texts("#outage")[0]) == ([], True)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert browser.execute_script(LOWEST_CONTRAST) >= 4.5

    origin.put(LONG, b"back")
    daemon.get(url)
    shows(browser, "#outage, #failure-list li, #no-misses", "Nothing is missing that anyone has asked for.")


def test_a_search_finds_a_cached_file_and_its_link_downloads_it(browser, origin, cache):
    url = "http://files.test:8080/a%20b.html?v=1&w=%26"
    origin.put(url, b"<p>cached", FRESH | {"Content-Type": "text/html"})
    daemon = cache()
    daemon.get(url)
    daemon.get(f"{url}0")
    daemon.settle()
    origin.stop()
    browser.visit(daemon)
    browser.tab_to("#search")
    browser.press("B.html")
    shows(browser, "#results .url", url, f"{url}0")
    assert browser.texts("#results .detail")[0].endswith("in the cache")
    browser.tab_to("#results .download")
    browser.press(Keys.ARROW_DOWN)
    assert browser.execute_script("return document.activeElement.search") == "?v=1&w=%260"
    browser.press(Keys.ARROW_UP, Keys.ENTER)
    saved = browser.downloads / "a b.html"
    eventually(lambda: saved.exists() and saved.read_bytes() == b"<p>cached")


def test_with_logins_it_names_the_clients_and_its_commands_ask_for_one(browser, serve, pack_files, far):
    name, hashed = "<i>ann", far.run("openssl", "passwd", "-6", "one")
    daemon = serve(
        pack_files({"https://files.test/held.txt": b"a"}), flags=["--users", far.write("users", f"{name}:{hashed}")]
    )
    browser.get(f"http://{quote(name)}:one@{HOST}:{daemon.port}/")
    shows(browser, "[data-shell] code", f'eval "$(curl -fsS -u NAME http://{HOST}:{daemon.port}/env.sh)"')
    shows(browser, ".snapshot strong", "demo")
    browser.tab_to("#search")
    browser.press("held")
    eventually(lambda: browser.texts("#results .download"))
    browser.tab_to("#results .download")
    browser.press(Keys.ENTER)
    saved = browser.downloads / "held.txt"
    eventually(lambda: saved.exists() and saved.read_bytes() == b"a")
    shows(browser, "#top-clients :is(.url, .detail)", name, "at 127.0.0.1 · 1 B · 1 request")


def test_a_mirrored_script_cannot_run_as_the_dashboard(browser, serve, origin, pack):
    origin.put("https://files.test/p.html", b"<script>document.title = 'ran'</script>", {"Content-Type": "text/html"})
    daemon = serve(pack(entry("file", url="https://files.test/p.html")))
    browser.get(f"http://{HOST}:{daemon.port}/fetch/files.test/p.html")
    assert browser.title == ""
    assert ["sandboxed" in line["message"] for line in browser.get_log("browser") if "script" in line["message"]] == [
        True
    ]
