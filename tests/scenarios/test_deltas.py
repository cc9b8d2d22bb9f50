import pytest
from samples import DEP, FRAME, URL, entry, flip_byte, index_of, random_bytes

BIG = random_bytes(300_000)
BODY = random_bytes(300_000, 2)
SMALL = 12_000


def clone(tag, depth=""):
    return f"rm -rf c; git clone -q {depth} -b {tag} {FRAME} c; git -C c fsck; cat c/v"


@pytest.fixture
def frame(repository, origin):
    origin.put(URL, BODY)
    frame = repository(FRAME)
    frame.commit({"old": random_bytes(100_000, 3), "v": "0"})
    frame.git("rm", "old")
    for n in (1, 2, 3):
        frame.commit({"lib/big": BIG, "v": str(n)}, tag=f"v{n}")
    return frame


@pytest.fixture
def pack_tag(frame, near, machine):
    """Packs in a fresh store, which knows nothing of earlier trips."""

    def run(tag, *flags, name=None):
        manifest = near.write(f"{name or tag}.toml", entry("git", url=FRAME, refs=[tag]) + entry("file", url=URL))
        folder = machine().home
        near.mirror("pack", manifest, "--store", folder / "store", "-o", folder, *flags)
        return folder / f"{name or tag}.mirror"

    return run


def inventory_of(machine):
    machine.mirror("inventory", "-o", "have.json")
    return machine.home / "have.json"


@pytest.mark.parametrize("since", ["inventory", "bundle"])
@pytest.mark.parametrize(
    ("held", "wanted"),
    [("v1", "v2"), ("v3", "v1"), ("v1", "v3 --shallow"), ("v1 --shallow", "v3 --shallow"), ("v2", "v2")],
)
def test_a_delta_is_small_and_then_stands_alone(pack_tag, far, machine, since, held, wanted):
    base = pack_tag(*held.split(), name="same")
    far.mirror("import", base)
    delta = pack_tag(*wanted.split(), "--since", base if since == "bundle" else inventory_of(far), name="same")
    assert delta.stat().st_size < SMALL
    assert (index_of(base)["format"], index_of(delta)["format"]) == (1, 2)
    assert (index_of(delta)["members"] == []) == (held == wanted)
    far.mirror("import", delta)
    far.mirror("gc")
    far.mirror("check", "--deep")
    far.mirror("export", "same")
    assert index_of(far.home / "same.mirror")["format"] == 1
    assert machine().under(far.home / "same.mirror", f"curl -fsSO {URL}; {clone(wanted[:2])}") == wanted[1]


@pytest.mark.parametrize("since", ["inventory", "delta"])
def test_a_shallow_tip_does_not_stand_for_its_ancestors(pack_tag, far, since):
    first = pack_tag("v1", "--shallow")
    second = pack_tag("v2", "--shallow", "--since", first)
    far.mirror("import", first, second)
    far.mirror("remove", "v1")
    far.mirror("gc")
    delta = pack_tag("v3", "--since", second if since == "delta" else inventory_of(far))
    assert 100_000 < delta.stat().st_size < 100_000 + SMALL
    assert far.under(delta, clone("v3") + "; git -C c rev-list --count HEAD") == "34\n"


def test_a_small_change_to_a_big_file_is_small(frame, pack, far):
    far.mirror("import", pack(entry("git", url=FRAME, refs=["v3"])))
    frame.commit({"lib/big": BIG + b"more", "v": "4"}, tag="v4")
    for flags in ([], ["--shallow"]):
        delta = pack(entry("git", url=FRAME, refs=["v4"]), "--since", inventory_of(far), *flags, name="next")
        assert delta.stat().st_size < SMALL
        assert far.under(delta, clone("v4")) == "4"


def test_a_missing_base_is_named_before_the_long_read(pack_tag, far):
    delta = pack_tag("v2", "--since", pack_tag("v1"))
    assert "Only its own bytes were checked" in far.mirror("verify", delta)
    assert "delta" in far.mirror("inspect", delta)
    far.write("cut.mirror", delta.read_bytes()[:-1500])
    for error in (far.mirror("import", "cut.mirror", status=1), far.mirror("run", delta, "--", "true", status=125)):
        assert all(word in error for word in ("is a delta", URL, FRAME, "(v1)"))
    assert far.held() == ("", [])
    far.mirror("import", pack_tag("v1", "--shallow"))
    assert "is a delta" in far.mirror("import", "cut.mirror", status=1)


@pytest.mark.parametrize(("pattern", "url"), [("blobs/sha256/*", URL), ("git/*/pack/*.pack", FRAME)])
def test_a_damaged_base_is_refused_and_a_new_delta_mends_it(pack_tag, far, pattern, url):
    far.mirror("import", pack_tag("v1"))
    delta = pack_tag("v2", "--since", inventory_of(far))
    flip_byte(next(far.store.glob(pattern)), 5000)
    before = far.held()
    error = far.mirror("import", delta, status=1)
    assert "is a delta" in error
    assert url in error
    assert far.held() == before
    far.mirror("import", pack_tag("v2", "--since", inventory_of(far)))
    far.mirror("remove", "v1")
    far.mirror("check", "--deep")


def test_a_base_and_its_deltas_go_in_one_command_in_any_order(pack_tag, machine):
    first = pack_tag("v1")
    second = pack_tag("v2", "--since", first)
    third = pack_tag("v3", "--since", second)
    assert third.stat().st_size < SMALL
    for bundles in ([first, second, third], [third, second, first]):
        assert machine().mirror("run", "--strict", *bundles, "--", "sh", "-ec", clone("v3")) == "3"
        assert machine().mirror("import", *bundles).count("Imported") == 3
    far = machine()
    assert "is a delta" in far.mirror("import", first, third, status=1)
    assert far.held() == ("", [])


def test_objects_are_not_shared_between_repositories(pack_tag, frame, repository, pack, far):
    repository(DEP).git("pull", frame.home, "main")
    bundle = pack(entry("git", url=DEP), "--since", pack_tag("v3"))
    assert index_of(bundle)["format"] == 1
    far.mirror("import", bundle)


@pytest.mark.parametrize("content", ["", "{}", '{"inventory": 2}', '{"inventory": 1, "files": ["../x"]}'])
def test_a_bad_inventory_is_refused_before_any_download(near, origin, content):
    near.write("have.json", content)
    assert "have.json" in near.mirror("pack", URL, "--since", "have.json", status=1)
    assert origin.seen == []
