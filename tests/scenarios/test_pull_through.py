"""Installers that name an index under /fetch/, with no proxy and no certificate. They reach nothing else."""

import gzip
import json

import pytest
from conda_channel import Channel, create
from machines import needs_micromamba
from python_index import INDEX, INSTALL, PythonIndex
from samples import entry, sha256, wheel
from test_other_locks import Npm

HTML = {"Content-Type": "text/html"}


def twice(origin, machine, script):
    """Runs a script on a new machine, and again on another once upstream has gone."""
    for _ in range(2):
        client = machine()
        yield client
        client.run("sh", "-ec", script)
        origin.scripts = {"": lambda request: request.hang_up()}


@pytest.mark.parametrize("install", [INSTALL, "uv pip install -q --python /usr/bin/python3 --target site"])
def test_pip_and_uv(cache, origin, machine, install):
    index = PythonIndex(origin)
    index.wheel("blaze", "1.0", "spark")
    filename, body = wheel("spark", "1.0+cu121")
    origin.put("https://index.test/whl/", body)
    page = f"<A class=x HREF=/whl/{filename.replace('+', '%2B')}#sha256={sha256(body)}>{filename}</A>"
    origin.put(f"{INDEX}/spark/", gzip.compress(page.encode()), HTML | {"Content-Encoding": "gzip"})
    script = f"{install} -i {cache().url}/fetch/index.test/simple blaze; cd site; python3 -c 'import blaze, spark'"
    for client in twice(origin, machine, script):
        client.install("uv")


def test_only_the_links_change_and_only_for_such_clients(cache, origin):
    page = """<base href="https://cdn.test/x/"><a href='a.whl?b=1&amp;c#md5=0' data-yanked="why">a.whl</a>
        <a href="//files.test/b.whl">b</a><a href="http://files.test:81/c.whl">c</a><a name=d>d</a>"""
    origin.put(f"{INDEX}/a/", page.encode(), HTML | {"Cache-Control": "max-age=600"})
    daemon, path = cache(), "/fetch/index.test/simple/a/"
    expected = page.replace("https://", "/fetch/").replace('"//', '"/fetch/').replace("http://", "/fetch/http://")
    expected = expected.replace("'a.whl?b=1&amp;c#md5=0'", '"/fetch/cdn.test/x/a.whl?b=1&amp;c#md5=0"')
    for _ in range(3):
        assert daemon.get(path)[2].decode() == expected
        assert daemon.get(f"{INDEX}/a/")[2].decode() == page
    assert len(origin.seen) == 1


def test_a_page_of_links_under_any_name_and_over_plain_http(cache, origin, far):
    url = PythonIndex(origin, files="http://files.test").wheel("blaze")
    origin.put("https://cdn.test/assets/v1", b"", {"Location": "http://cdn.test/assets/v2"}, status=302)
    origin.put("http://cdn.test/assets/v2", f'<html><a href="{url}">blaze</a></html>'.encode(), HTML)
    far.run("sh", "-ec", f"{INSTALL} --no-index -f {cache().url}/fetch/cdn.test/assets/v1 blaze")


def test_what_only_looks_like_an_index_is_unchanged(cache, origin):
    daemon, npm = cache(), ["User-Agent: yarn/1.22.19 npm/?", "Accept: application/json, text/plain, */*"]
    for number, body in enumerate([b"text", b"[1]", b'{"version": 1.10}', b'{"files": ["a"]}']):
        for path in (f"files.test/{number}", f"files.test/simple/{number}/"):
            origin.put(f"https://{path}", body)
            assert daemon.get(f"/fetch/{path}", *npm)[::2] == (200, body)


def npm_install(daemon):
    settings = f"--registry {daemon.url}/fetch/registry.test/ --no-audit --no-update-notifier --fetch-retries 0"
    return f"npm install {settings} @acme/pad; node -e 'require(`fill`)'"


def test_npm(cache, origin, machine):
    Npm(origin)
    daemon = cache()
    for client in twice(origin, machine, npm_install(daemon)):
        client.install("npm", "node")
    for host in ("one:1", "two:2", "one:1"):
        page = daemon.get("/fetch/registry.test/fill", f"Host: {host}", "Accept: application/vnd.npm.install-v1+json")
        assert json.loads(page[2])["versions"]["1.0.0"]["dist"]["tarball"].startswith(f"http://{host}/fetch/")


def test_npm_from_a_bundle(serve, pack, origin, far):
    urls = [record["1.0.0"]["dist"]["tarball"] for record in Npm(origin).versions.values()]
    far.install("npm", "node")
    far.run("sh", "-ec", npm_install(serve(pack("".join(entry("file", url=url) for url in urls)))))


@needs_micromamba
def test_conda(cache, origin, machine):
    Channel(origin).add("blaze")
    script = create("blaze", channel=f"{cache().url}/fetch/conda.test/main") + "; test -f env/share/blaze"
    for client in twice(origin, machine, script):
        client.install("micromamba")
