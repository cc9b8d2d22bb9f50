import json

import pytest
from conda_channel import CHANNEL, Channel, create, zstd
from machines import needs_micromamba
from python_index import INDEX, PythonIndex, project_files, sdist
from samples import entry, held_names, index_of, members_of, with_index

X86 = ["--platform", "linux-x86_64"]
REPODATA = f"{CHANNEL}/linux-64/repodata.json"


@pytest.fixture
def channel(origin):
    """Only the channel's patch says that app needs _core."""
    channel = Channel(origin)
    channel.add("_core", kind="tar.bz2")
    channel.add("app", patched=["_core <2"])
    channel.add("extra")
    return channel


@pytest.fixture
def micromamba(near, far):
    for machine in (near, far):
        machine.install("micromamba")


def depends_by_file(daemon, url=REPODATA):
    repodata = json.loads(daemon.get(url)[2])
    return {name: record["depends"] for name, record in (repodata["packages"] | repodata["packages.conda"]).items()}


def download(*paths):
    return "; ".join(f"curl -fsSO {CHANNEL}/linux-64/{path}" for path in paths)


@needs_micromamba
@pytest.mark.usefixtures("micromamba")
@pytest.mark.parametrize("far_channel", [CHANNEL, "https://campus.test/anaconda/main"])
def test_specs_are_solved_and_install_by_the_patched_records(channel, pack, far, far_channel):
    channel.add("_core", "2.0")
    bundle = pack(entry("conda", specs=["app"], channels=[CHANNEL]), "--platform", "linux-aarch64")
    assert held_names(bundle) == ["_core-1.0-0.tar.bz2", "app-1.0-0.conda"]
    assert index_of(bundle)["format"] == 5
    script = create("--platform linux-aarch64 app", channel=far_channel) + "; cat env/share/_core"
    assert far.under(bundle, script).endswith("1.0 0 linux-aarch64\n")


@needs_micromamba
@pytest.mark.usefixtures("micromamba")
def test_a_profile_chooses_the_builds_for_its_cuda_and_glibc(channel, pack, near):
    channel.add("flame", build="cpu")
    channel.add("flame", build="cuda", depends=["__cuda >=12", "__glibc >=2.28"], build_number=1)

    def build_for(versions):
        near.write("far.toml", f'platform = "linux-aarch64"\n{versions}')
        return held_names(pack(entry("conda", specs=["flame"], channels=[CHANNEL]), "--target", "far.toml"))

    assert build_for('cuda = "12.2"\nglibc = "2.31"') == ["flame-1.0-cuda.conda"]
    assert build_for('cuda = "12.2"\nglibc = "2.17"') == ["flame-1.0-cpu.conda"]
    near.env["CONDA_OVERRIDE_CUDA"] = "12.4"
    assert build_for('glibc = "2.31"') == ["flame-1.0-cpu.conda"]


@needs_micromamba
@pytest.mark.usefixtures("micromamba")
def test_an_environments_pip_list_is_packed_for_its_python(origin, channel, pack_target, near):
    channel.add("python", "3.10.4")
    channel.add("python", "3.1.5")
    channel.add("pip")
    index = PythonIndex(origin)
    for python in ("cp310", "cp311", "cp312"):
        index.wheel("fast", tag=f"{python}-{python}-manylinux2014_x86_64")
    text = f"channels: [{CHANNEL}, nodefaults]\ndependencies:\n- python=3.10\n- pip:\n  - -i {INDEX}\n  - -r more.txt\n"
    near.write("app/environment.yml", text.replace("\n", "\r\n").encode("utf-16"))
    near.write("app/more.txt", "fast\n")
    wanted = ["fast-1.0-cp310-cp310-manylinux2014_x86_64.whl", "pip-1.0-0.conda", "python-3.10.4-0.conda"]
    assert held_names(pack_target("app", *X86)) == wanted


@needs_micromamba
@pytest.mark.usefixtures("micromamba")
@pytest.mark.parametrize("solver", ["pip", "uv"])
@pytest.mark.parametrize("kind", ["conda", "tar.bz2"])
def test_the_pip_list_takes_what_conda_installs(origin, channel, pack_target, near, solver, kind):
    near.install(*["uv"] * (solver == "uv"))
    channel.add("python", "3.11.4")
    channel.add("pip")
    index = PythonIndex(origin)
    for name, needs in {
        "only": "Requires-Dist: net; extra == 'all' or extra == 'web'\n",
        "both": "",
        "old": "",
    }.items():
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{needs}".encode()
        files = {f"site-packages/{name}-1.0.dist-info/METADATA": metadata}
        channel.add(f"py-{name}", depends=["python"], kind=kind, files=files)
    index.wheel("net")
    index.wheel("both", "2.0" if solver == "uv" else "1.0")  # Only uv can be told to prefer an older version.
    index.wheel("old", "2.0")
    index.wheel("flame", "1.0", "only[web]", "both", "old>=2")
    text = f"channels: [{CHANNEL}, nodefaults]\ndependencies: [py-only, py-both, py-old, pip: [-i {INDEX}, flame]]\n"
    near.write("environment.yml", text)
    wheels = [name.partition("-")[0] for name in held_names(pack_target("environment.yml")) if name.endswith(".whl")]
    assert wheels == ["flame", "net", "old"]


@needs_micromamba
@pytest.mark.usefixtures("micromamba", "channel")
def test_an_unsolvable_set_names_the_package(pack, near):
    before = near.held()
    error = pack(entry("conda", specs=["app", "_core>=2"], channels=[CHANNEL]), status=1)
    assert "demo.toml:1" in error
    assert "_core" in error.partition("failed")[2]
    assert near.held() == before


def test_a_missing_solver_says_how_to_get_one(pack):
    assert "Install micromamba" in pack(entry("conda", specs=["app"]), status=1)


@needs_micromamba
@pytest.mark.usefixtures("micromamba")
def test_a_later_recording_does_not_break_an_earlier(channel, record, far):
    first = record(create("app") + "; rm -r root env", name="first")
    channel.add("_core", "1.5")
    far.mirror("import", first, record(create("extra"), name="second"))
    assert far.mirror("run", "--strict", "--", "sh", "-ec", create("app") + "; cat env/share/_core").startswith("1.0")


@pytest.mark.usefixtures("channel")
@pytest.mark.parametrize("way", ["recorded", "recorded by an older release", "cached", "exported"])
@pytest.mark.parametrize("index", ["repodata.json", "repodata.json.zst"])
def test_the_index_lists_what_is_held_with_upstreams_patches(record, cache, serve, machine, far, way, index):
    script = download(index, "app-1.0-0.conda")
    if way.startswith("recorded"):
        bundle = record(script)
        if "older" in way:
            forget = lambda index: [file.pop("package", None) for file in index["files"]]  # noqa: E731
            bundle.write_bytes(with_index(members_of(bundle), forget))
        daemon = serve(bundle)
    else:
        machine().via(daemon := cache(), script)
        daemon.stop()
        far.mirror("export", "--cache", "-o", "cache.mirror")
        daemon = serve() if way == "cached" else serve(far.home / "cache.mirror", flags=["--snapshot", "cache"])
    assert depends_by_file(daemon) == {"app-1.0-0.conda": ["_core <2"]}
    assert depends_by_file(daemon, f"{CHANNEL}/noarch/repodata.json") == {}
    assert daemon.get(f"{CHANNEL}/linux-64/repodata_shards.msgpack.zst")[0] == 404
    # What a client merely pulled through a cache is offered nowhere else.
    other = daemon.get("https://campus.test/main/linux-64/repodata.json")
    assert (b"app-1.0-0.conda" in other[2]) == (way == "recorded")


def test_patches_are_read_from_recorded_shards(origin, channel, record, serve):
    def packed(value):
        if isinstance(value, dict):
            return bytes([0x80 + len(value)]) + b"".join(packed(key) + packed(value[key]) for key in value)
        if isinstance(value, list):
            return bytes([0x90 + len(value)]) + b"".join(map(packed, value))
        if isinstance(value, int):
            return b"\xcd" + value.to_bytes(2, "big")
        return bytes([0xD9, len(value)]) + value.encode() if isinstance(value, str) else b"\xc4\x20" + value

    app = channel.records["linux-64"]["app-1.0-0.conda"]
    shard = {"packages.conda": {"app-1.0-0.conda": app | {"sha256": bytes.fromhex(app["sha256"])}}}
    shards = {"info": {"shards_base_url": "./shards"}, "shards": {"app": b"\xab" * 32}}
    files = {"repodata_shards.msgpack.zst": shards, f"shards/{'ab' * 32}.msgpack.zst": shard}
    for path, value in files.items():
        origin.put(f"{CHANNEL}/linux-64/{path}", zstd(packed(value)))
    assert depends_by_file(serve(record(download(*files, "app-1.0-0.conda")))) == {"app-1.0-0.conda": ["_core <2"]}


def test_a_cache_prefers_upstreams_index_and_falls_back_on_the_snapshots(
    origin, channel, pack_target, cache, near, far
):
    far.mirror("import", pack_target(near.write("spec.txt", f"@EXPLICIT\n{CHANNEL}/linux-64/extra-1.0-0.conda\n")))
    origin.put(f"{REPODATA}.zst", b"", status=404)
    daemon = cache()
    assert len(depends_by_file(daemon)) == 3
    assert daemon.get(f"{REPODATA}.zst")[0] == 404
    assert daemon.get("https://conda.test/other/linux-64/repodata.json")[0] == 404
    origin.stop()
    assert depends_by_file(daemon) == {"extra-1.0-0.conda": []}


@pytest.mark.usefixtures("channel")
def test_a_missed_package_is_listed_after_the_second_trip(far, second_trip, serve):
    far.mirror("run", "--", "sh", "-c", download("extra-1.0-0.conda"), status=22)
    second_trip()
    assert depends_by_file(serve()) == {"extra-1.0-0.conda": []}


@pytest.mark.parametrize("form", ["#{md5}", "#{sha256}", "#sha256:{sha256}"])
def test_each_hash_in_an_explicit_list_is_a_pin(channel, pack_target, near, form):
    records, url = channel.records["linux-64"], f"{CHANNEL}/linux-64/app-1.0-0.conda"
    near.write("spec.txt", f"# platform: linux-64\n@EXPLICIT\n{url}{form.format(**records['app-1.0-0.conda'])}\n")
    assert held_names(pack_target("spec.txt")) == ["app-1.0-0.conda"]
    near.write("spec.txt", f"@EXPLICIT\n{url}{form.format(**records['extra-1.0-0.conda'])}\n")
    assert f"spec.txt:2: {url}: " in pack_target("spec.txt", status=1)


@pytest.mark.parametrize("name", ["pixi.lock", "conda-lock.yml"])
def test_a_lock_gives_one_platforms_packages_of_both_kinds(origin, channel, pack_target, serve, near, name):
    index = PythonIndex(origin)
    index.wheel("maker")
    source = index.add(*sdist("quick", project_files("quick")))
    near.env["PIP_INDEX_URL"] = INDEX
    urls = {subdir: f"{CHANNEL}/{subdir}/app-1.0-0.conda" for subdir in ("linux-64", "linux-aarch64")}
    digests = {subdir: channel.records[subdir]["app-1.0-0.conda"]["sha256"] for subdir in urls}
    if name == "pixi.lock":
        listed = {subdir: [{"conda": url}, {"pypi": source}] for subdir, url in urls.items()}
        packages = [{"conda": urls[subdir], "sha256": digests[subdir], "depends": ["_core <2"]} for subdir in urls]
        lock = {
            "version": 6,
            "environments": {"default": {"packages": listed}},
            "packages": [*packages, {"pypi": source}],
        }
    else:
        common = {"manager": "conda", "dependencies": {"_core": "<2"}}
        packages = [common | {"platform": key, "url": urls[key], "hash": {"sha256": digests[key]}} for key in urls]
        lock = {
            "version": 1,
            "metadata": {},
            "package": [*packages, {"manager": "pip", "platform": "linux-64", "url": source}],
        }
    near.write(f"app/{name}", json.dumps(lock, indent=1))
    near.write("app/environment.yml", "dependencies: [absent]")
    bundle = pack_target("app", *X86)
    assert held_names(bundle) == ["app-1.0-0.conda", "maker-1.0-py3-none-any.whl", "quick-1.0.tar.gz"]
    assert depends_by_file(serve(bundle)) == {"app-1.0-0.conda": ["_core <2"]}
    assert "locks nothing for win-64" in pack_target("app", "--platform", "windows-x86_64", status=1)


@needs_micromamba
@pytest.mark.usefixtures("micromamba")
def test_a_channels_token_comes_from_a_variable_and_stays_out_of_the_bundle(origin, pack, near):
    near.env["TOKEN"] = "xy-0123456789abcdef"
    Channel(origin, "https://conda.test/t/xy-0123456789abcdef/private").add("app")
    bundle = pack(entry("conda", specs=["app"], channels=["https://conda.test/t/${TOKEN}/private"]), *X86)
    assert held_names(bundle) == ["app-1.0-0.conda"]
    assert b"0123456789abcdef" not in bundle.read_bytes()
    assert "conda.test/absent" in pack(entry("conda", specs=["app"], channels=["https://conda.test/absent"]), status=1)
