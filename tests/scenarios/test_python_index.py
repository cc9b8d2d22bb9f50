"""What Python's clients are offered, however the packages came in."""

import json

import pytest
from python_index import INDEX, INSTALL, JSON_PAGE, VENDOR, PythonIndex
from samples import HTML, entry, held_names, wheel

ACCEPT = f"Accept: {JSON_PAGE}"


@pytest.fixture
def index(origin):
    return PythonIndex(origin)


def pins(*requirements, index=INDEX, **keys):
    return entry("pip", requirements=requirements, index=index, resolve=False, **keys)


def listed(daemon, page):
    return {file["filename"]: file for file in json.loads(daemon.get(page, ACCEPT)[2])["files"]}


@pytest.fixture(params=["packed", "recorded", "cached", "exported"])
def holding(request, pack, record, cache, serve, far, machine):
    """Brings in what these installs take, in one of the ways. Returns an offline daemon."""

    def bring_in(*installs):
        script = "; ".join(f"{INSTALL} --upgrade -i {index} {pin}" for index, pin in installs)
        if request.param == "packed":
            return serve(pack("".join(pins(pin, index=index) for index, pin in installs)))
        if request.param == "recorded":
            return serve(record(script))
        daemon = cache()
        machine().via(daemon, script)
        daemon.stop()
        if request.param == "cached":
            return serve()
        far.mirror("export", "--cache", "-o", "cache.mirror")
        return serve(far.home / "cache.mirror", flags=["--snapshot", "cache"])

    return bring_in


def test_each_index_lists_only_its_own_held_build_with_upstreams_facts(origin, index, holding):
    facts = {"yanked": "eats data", "upload_time": "2021-03-04T05:06:07Z", "requires_python": ">=3.7"}
    index.wheel("flame", "1.0", **facts)
    index.wheel("flame", "2.0")
    PythonIndex(origin, VENDOR).wheel("flame", "1.0+cu121")
    daemon = holding((INDEX, "flame==1.0"), (VENDOR, "flame==1.0+cu121"))
    [(name, file)] = listed(daemon, f"{INDEX}/flame/").items()
    assert name == "flame-1.0-py3-none-any.whl"
    assert {key: file[key.replace("_", "-")] for key in facts} == facts
    assert list(listed(daemon, f"{VENDOR}/flame/")) == ["flame-1.0+cu121-py3-none-any.whl"]
    for url in (file["url"], f"{index.files}/{name}"):
        assert daemon.get(f"{url}.metadata")[2].startswith(b"Metadata-Version: 2.1\nName: flame\nVersion: 1.0\n")


def test_the_json_api_describes_a_held_release_and_a_missing_one_is_packed_next(index, pack, serve, far, second_trip):
    index.wheel("flame", "1.0", "fuel; extra == 'hot'")
    index.wheel("flame", "2.0")
    daemon = serve(pack(pins("flame==1.0")))
    reply = json.loads(daemon.get("https://index.test/pypi/Flame/1.0/json")[2])
    assert reply["info"]["requires_dist"] == ["fuel; extra == 'hot'"]
    assert daemon.get(reply["urls"][0]["url"])[2][:2] == b"PK"
    assert list(json.loads(daemon.get("https://index.test/pypi/flame/json")[2])["releases"]) == ["1.0"]
    assert daemon.get("https://index.test/pypi/flame/2.0/json")[0] == 404
    daemon.stop()
    assert "(package flame==2.0)" in far.mirror("misses")
    second_trip()
    assert far.mirror("misses") == ""
    assert serve().get("https://index.test/pypi/flame/2.0/json")[0] == 200


def test_a_miss_on_an_index_at_any_path_becomes_a_working_second_trip(origin, far, second_trip):
    PythonIndex(origin, VENDOR).wheel("flame", "1.0+cu121")
    install = ["run", "--", "sh", "-c", f"{INSTALL} -i {VENDOR} flame"]
    far.mirror(*install, status=1)
    second_trip()
    far.mirror(*install)


def test_a_recorded_page_hides_no_later_wheel(index, record, pack, far):
    index.wheel("flame", "1.0")
    first = record(f"{INSTALL} -i {INDEX} flame")
    index.wheel("flame", "2.0")
    far.mirror("import", pack(pins("flame==2.0")), first)
    script = f"{INSTALL} -i {INDEX} flame; python3 site/flame.py"
    assert far.mirror("run", "--strict", "--", "sh", "-ec", script) == "flame 2.0\n"


def test_a_pinned_page_is_served_as_it_is(index, pack, pack_files, serve):
    index.wheel("flame", "1.0")
    packages = pack(pins("flame==1.0"), name="packages")
    daemon = serve(pack_files({f"{INDEX}/flame/": b"<a href=x>x</a>"}), packages)
    assert daemon.get(f"{INDEX}/flame/", ACCEPT)[2] == b"<a href=x>x</a>"


@pytest.mark.parametrize("page", ["https://cdn.test/stable.html", "https://cdn.test/wheels/"])
@pytest.mark.parametrize("solver", ["pip", "uv"])
def test_a_find_links_page_offers_only_what_is_held(origin, index, pack_target, near, far, page, solver):
    links = ""
    for name, body in (wheel("flame", "1.0", metadata="Requires-Dist: fuel\n"), wheel("flame", "2.0")):
        origin.put(f"https://files.test/flat/{name}", body)
        links += f'<a href="https://files.test/flat/{name}">{name}</a>'
    origin.put(page, links.encode(), HTML)
    index.wheel("fuel")
    near.install(*["uv"] * (solver == "uv"))
    bundle = pack_target(near.write("requirements.txt", f"-i {INDEX}\n-f {page}\nflame<2\n"))
    assert far.under(bundle, f"{INSTALL} -i {INDEX} -f {page} flame; python3 site/flame.py") == "flame 1.0\n"


def test_a_file_in_a_folder_named_simple_is_missed_as_a_file(far):
    far.mirror("run", "--", "curl", "-fsS", "https://files.test/examples/simple/config.yaml", status=22)
    assert "[[file]]" in far.mirror("misses", "-o", "-")


@pytest.mark.parametrize(
    ("files", "taken"),
    [
        ({"flame-1.0-2-py3-none-any.whl": {}, "flame-1.0-10-py3-none-any.whl": {}}, 1),
        ({"flame-1.0+cu121-py3-none-any.whl": {}, "flame-1.0+cpu-py3-none-any.whl": {}}, 0),
        ({"flame-1.0-2-py3-none-any.whl": {"yanked": True}, "flame-1.0-py3-none-any.whl": {}}, 1),
        ({"flame-1.0-py3-none-any.whl": {"yanked": True}}, 0),
        ({"flame-1.0-2-py3-none-any.whl": {"requires_python": ">=3.10"}, "flame-1.0-py3-none-any.whl": {}}, 1),
    ],
)
def test_a_pin_takes_what_pip_would(index, pack, files, taken):
    for filename, facts in files.items():
        index.add(filename, wheel("flame", "1.0")[1], **facts)
    assert held_names(pack(pins("flame==1.0", python=["3.9"]))) == [list(files)[taken]]


def test_a_pin_that_needs_another_python_says_so(index, pack):
    index.wheel("flame", requires_python=">=3.9")
    assert "it needs Python >=3.9" in pack(pins("flame==1.0", python=["3.7"]), status=1)
