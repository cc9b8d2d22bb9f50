"""serve --deny-url and --allow-url"""

import pytest
from hub import FILES, TINY, Hub, download_all
from python_index import PythonIndex
from registry import SKOPEO, Registry
from samples import entry

URL = "https://files.test/dir/a.bin"
FRESH = {"Cache-Control": "max-age=600"}
REPOSITORY = "https://github.com/acme/tool"


def test_what_is_held_is_refused_by_every_route_until_a_reload(serve, pack_files, far):
    config = far.write("mirror.toml", "")
    bundle = pack_files({URL: b"a", "https://files.test/b.txt": b"b"})
    daemon = serve(bundle, flags=["--config", config])
    routes = [URL, "http://FILES.test:80/dir/a.%62in", "/fetch/files.test/dir/a.bin"]
    routes += ["http://mirror.invalid" + routes[-1], "/fetch/http://files.test/dir/a.bin"]
    assert [daemon.get(route)[0] for route in routes * 2] == [200] * 10

    config.write_text('deny_url = ["files.test/*.bin"]\n')
    daemon.reload()
    config.write_text('deny_url = [\n  "other.test/*",\n  "files.test/[a",\n]\n')
    assert "mirror.toml:3: deny_url: " in daemon.reload()
    for route in routes:
        status, _, body = daemon.get(route)
        assert status == 403
        assert b"--deny-url 'files.test/*.bin'" in body
    assert "403" in far.via(daemon, f"curl -fsS {URL}", status=22)
    assert far.via(daemon, "curl -fsS https://files.test/b.txt") == "b"
    assert daemon.get("https://files.test/unheld.bin")[0] == 403
    assert "unheld" not in far.mirror("misses")

    config.write_text("")
    daemon.reload()
    assert daemon.get(URL)[0] == 200


@pytest.mark.parametrize("glob", ["github.com/acme/tool", "https://github.com/Acme/tool.git", "github.com/acme/tool/*"])
def test_a_repository_under_any_name(serve, pack, repository, far, glob):
    for url in (REPOSITORY, REPOSITORY + "box"):
        repository(url).commit({"v": "1"})
    bundle = pack(entry("git", url=REPOSITORY) + entry("git", url=REPOSITORY + "box"))
    denying, allowing = serve(bundle, flags=["--deny-url", glob]), serve(flags=["--allow-url", glob])
    for url in (REPOSITORY, "https://github.com/ACME/tool.git/", "git://github.com/acme/tool/.git"):
        assert "403" in far.via(denying, f"git ls-remote {url}", status=128)
        far.via(allowing, f"git ls-remote {url}")
    far.via(denying, f"git clone {REPOSITORY}box")
    assert "403" in far.via(allowing, f"git ls-remote {REPOSITORY}box", status=128)


@pytest.mark.parametrize("rule", [("--deny-url", "files.test/*/bad-*"), ("--allow-url", "files.test/*/good-*")])
def test_no_index_serves_a_refused_package_under_another_url(serve, pack, origin, rule):
    index = PythonIndex(origin)
    daemon = serve(
        pack(entry("file", url=index.wheel("bad")) + entry("file", url=index.wheel("good"))),
        flags=[*rule, *(["--allow-url", "campus.test/*"] if "allow" in rule[0] else [])],
    )
    for site in ("", "https://campus.test"):
        for file in ("{}/", "{0}/{0}-1.0-py3-none-any.whl", "{0}/{0}-1.0-py3-none-any.whl.metadata"):
            assert [daemon.get(f"{site}/simple/{file.format(name)}")[0] for name in ("bad", "good")] == [403, 200]
    assert daemon.get("/env.sh")[0] == 200


@pytest.mark.parametrize("rule", [("--deny-url", "cdn.test"), ("--allow-url", "files.test")])
def test_upstream_is_not_asked_even_behind_a_redirect(cache, origin, far, rule):
    origin.put(URL, b"", {"Location": "https://cdn.test/a.bin?signature=1"}, status=302)
    origin.put("https://cdn.test/", b"a", FRESH)
    daemon = cache(*rule, "--tunnel", "cdn.test")
    status, _, body = daemon.get(URL)
    assert status == 403
    assert b"leads to https://cdn.test/a.bin" in body
    assert daemon.get("https://cdn.test/upload", method="PUT")[0] == 403
    assert daemon.get("cdn.test:443", method="CONNECT")[0] == 403
    assert daemon.get("/v2/acme/app/manifests/1?ns=cdn.test")[0] == 403
    assert not origin.asked_for("cdn.test")


@pytest.mark.parametrize("glob", ["docker.io/acme/app", "registry-1.docker.io/v2/acme/app/*"])
def test_an_image_under_any_name(serve, pack_target, origin, far, glob):
    registry = Registry(origin, "registry-1.docker.io")
    layer = registry.parts(registry.image("acme/app", "1.0"))[-1]["digest"]
    denying = serve(pack_target("docker://acme/app:1.0"), flags=["--deny-url", glob])
    for path in ("index.docker.io/v2/acme/app/manifests/1.0", f"other.test/v2/x/y/blobs/{layer}"):
        assert denying.get(f"/fetch/{path}")[0] == 403
    assert denying.get("/v2/acme/app/manifests/1.0")[0] == 403
    allowing = serve(flags=["--allow-url", glob])
    far.via(allowing, f"{SKOPEO} copy -q docker://acme/app:1.0 dir:copy")
    assert allowing.get("https://registry-1.docker.io/secret?service=a&scope=repository:a:pull")[0] == 403


def test_a_model_under_any_name(cache, origin, far):
    commit, glob = Hub(origin).add(TINY, FILES).find("main"), f"huggingface.co/{TINY}"
    denying = cache("--deny-url", glob)
    for path in (f"{TINY}/resolve/main/config.json", f"api/resolve-cache/models/{TINY}/{commit}/config.json"):
        assert denying.get(f"/fetch/huggingface.co/{path}")[0] == 403
    far.via(cache("--allow-url", glob, "--allow-url", "cdn.test"), download_all())


def test_a_mistaken_glob_stops_the_start(far):
    for glob in ("", "/path", "git@github.com:acme/tool", "ssh://git.test/*", "a.test/* b.test/*", "a.test,b.test"):
        assert "--deny-url: " in far.mirror("serve", "--deny-url", glob, status=2)
