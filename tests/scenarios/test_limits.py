"""Each stated limit: what lies beyond it is refused by name, and what lies just within it is not."""

import bz2
import gzip
import json
import os
import subprocess
import tarfile

import pytest
from samples import FRAME, LFS, URL, entry, index_of, members_of, sha256, tar_of, wheel, with_index

INDEX = "https://index.test/simple"
TEXT = b"a line that compresses well\n" * 10_000


def feed(repository, text, *words):
    command = ["git", *words]
    done = subprocess.run(command, input=text, cwd=repository.home, env=repository.env, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def nest(repository, depth, paths):
    """Each commit has the one before it as a submodule, at each of `paths`."""
    modules = "".join(f'[submodule "{path}"]\npath = {path}\nurl = {repository.url}\n' for path in paths)
    script = ""
    for n in range(depth + 1):
        script += f"commit refs/heads/main\nmark :{n + 1}\ncommitter T <t@example.com> 0 +0000\ndata 0\n"
        script += f"M 100644 inline .gitmodules\ndata {len(modules)}\n{modules}\n"
        script += "".join(f"M 160000 :{n} {path}\n" for path in paths if n)
    feed(repository, script, "fast-import", "--quiet")


def test_submodules_nest_64_deep(repository, pack):
    frame = repository(FRAME)
    nest(frame, 65, ["a"])
    assert "nested deeper than the limit of 64" in pack(entry("git", url=FRAME), status=1)
    bundle = pack(entry("git", url=FRAME, refs=[frame.git("rev-parse", "main~")]))
    assert len(index_of(bundle)["repositories"][0]["pins"]) == 65


def test_submodules_that_multiply_are_counted_unless_they_are_the_same_work(repository, pack, near):
    nest(repository(FRAME), 8, "abcdefghij")
    pack(entry("git", url=FRAME))
    # With `skip`, each of the hundred million paths would have to be judged.
    manifest = entry("git", url=FRAME, skip=["elsewhere"])
    assert "more than the limit of 10000 submodules" in pack(manifest, status=1)
    assert pack(manifest, "--keep-going", status=3).count("left out: ") == 1


def test_a_tree_that_multiplies_is_not_walked_to_its_end(repository, pack):
    frame = repository(FRAME)
    tree = feed(frame, "", "mktree")
    for _ in range(6):
        tree = feed(frame, "".join(f"040000 tree {tree}\t{n}\n" for n in range(100)), "mktree")
    modules = feed(frame, "", "hash-object", "-w", "--stdin")
    tree = feed(frame, f"040000 tree {tree}\ta\n100644 blob {modules}\t.gitmodules\n", "mktree")
    frame.git("update-ref", "refs/heads/main", frame.git("commit-tree", "-m", "Many", tree))
    assert "more than the limit of 2000000 files and folders" in pack(entry("git", url=FRAME), status=1)
    pack(entry("git", url=FRAME, submodules=False))


def test_gitmodules_has_a_largest_size(repository, pack):
    repository(FRAME).commit({".gitmodules": "#\n" * (3 << 20)})
    assert ".gitmodules is larger than the limit of 4.0 MiB" in pack(entry("git", url=FRAME), status=1)


def test_redirects_are_counted(origin, pack, cache):
    def count_down(request):
        left = int(request.url.partition("?left=")[2])
        request.send(302 if left else 200, b"end", {"Location": f"https://cdn.test/?left={left - 1}"})

    origin.on("", count_down)
    pack(entry("file", url=f"{URL}?left=20"))
    assert "redirects more than 20 times" in pack(entry("file", url=f"{URL}?left=21"), status=1)
    daemon = cache()
    assert daemon.get(f"{URL}?left=20")[::2] == (200, b"end")
    status, _, body = daemon.get(f"{URL}?left=21")
    assert (status, b"redirects more than 20 times" in body) == (502, True)


def test_includes_nest_64_deep(near):
    for n in range(65):
        near.write(f"{n}.toml", f'include = ["{n + 1}"]')
    near.write("65.toml", entry("file", url=URL, path="65.toml"))
    near.mirror("pack", "1.toml")
    assert "64.toml:1: includes are nested deeper than the limit of 64" in near.mirror("pack", "0.toml", status=1)


@pytest.mark.parametrize("command", [["pack"], ["serve", "--config"]])
def test_toml_has_a_largest_size_and_depth(far, command):
    os.truncate(far.write("big.toml", ""), (64 << 20) + 1)
    for name in ("big.toml", "/dev/zero"):
        assert f"{name} is larger than the limit of 64.0 MiB" in far.mirror(*command, name, status=1)
    for line, complaint in {
        "a." * 200_000 + "a = 1": "a key has more than the limit of 16 parts",
        "[" + '"=".' * 200_000 + "a]": "a key has more than the limit of 16 parts",
        "a = " + "[" * 200_000: "depth of 256",
        "a" * 1_000_000 + " = 1": "unknown key",
    }.items():
        error = far.mirror(*command, far.write("deep.toml", f"\n{line}"), status=1)
        assert "deep.toml:2: " in error
        assert complaint in error


def test_an_index_an_inventory_and_a_key_have_largest_sizes(pack_files, near):
    bundle = pack_files({URL: b"a"})
    header = tarfile.TarInfo("index.json")
    header.size = (1 << 30) + 1
    near.write("big.mirror", header.tobuf() + bytes(1024))
    assert "index.json is larger than the limit of 1.0 GiB" in near.mirror("import", "big.mirror", status=1)
    os.truncate(near.write("big", "{"), (1 << 30) + 1)
    assert "big is larger than the limit of 1.0 GiB" in near.mirror(
        "export", "demo", "-o", "out", "--since", "big", status=1
    )
    assert "big is larger than the limit of 1.0 MiB" in near.mirror("verify", bundle, "--trust", "big", status=1)


def test_json_has_a_largest_depth_wherever_it_comes_from(origin, pack, near, serve):
    deep = b'{"a":' + b"[" * 100_000
    complaint = "nested deeper than the limit of 32"
    assert complaint in near.mirror("inspect", near.write("deep.mirror", tar_of({"index.json": deep})), status=1)
    manifest = entry("pip", requirements=["a==1"], index=INDEX, resolve=False)
    assert complaint in pack(manifest, "--since", near.write("deep.json", deep), status=1)
    origin.put(INDEX, deep)
    assert complaint in pack(manifest, status=1)
    with serve().open(f"{FRAME}/objects/batch", method="POST", body=deep) as reply:
        assert (reply.status, complaint in reply.read().decode()) == (400, True)


def zstd_frame(window_log, byte, blocks):
    """Each block is 128 KiB of one byte, in four."""
    headers = [(128 << 10) << 3 | 1 << 1 | (n == blocks - 1) for n in range(blocks)]
    start = b"\x28\xb5\x2f\xfd\x00" + bytes([(window_log - 10) << 3])
    return start + b"".join(header.to_bytes(3, "little") + byte for header in headers)


@pytest.mark.parametrize(
    ("window_log", "blocks", "complaint"),
    [
        (27, 1, None),
        (28, 1, "its zstd window is larger than the limit of 128.0 MiB"),
        (20, 1 << 20, "it runs past the 131072 bytes that the index declares"),
    ],
)
def test_zstd_takes_bounded_memory_and_no_more_disk_than_declared(pack_files, far, window_log, blocks, complaint):
    content = b"a" * (128 << 10)
    members = members_of(pack_files({URL: content}))
    frame = members[f"blobs/sha256/{sha256(content)}.zst"] = zstd_frame(window_log, b"a", blocks)
    far.write("b", with_index(members, lambda index: index["members"][0].update(size=len(frame), sha256=sha256(frame))))
    if complaint:
        assert complaint in far.mirror("import", "b", status=1)
        assert far.held() == ("", [])
    else:
        far.mirror("import", "b")
        assert far.mirror("get", URL).encode() == content


def test_a_declared_size_must_fit_the_disk(pack_files, far):
    def inflate(index):
        index["files"][0]["size"] = index["members"][0]["content_size"] = 1 << 62

    far.write("b", with_index(members_of(pack_files({URL: TEXT})), inflate))
    assert "needs 4.0 EiB of space" in far.mirror("import", "b", status=1)


def test_an_index_page_has_a_largest_size_as_sent_and_as_decoded(origin, pack):
    manifest = entry("pip", requirements=["a==1"], index=INDEX, resolve=False)
    for body, headers in ((b"", {"Content-Length": (256 << 20) + 1}), (gzip.compress(bytes(1 << 20)) * 257, {})):
        origin.put(INDEX, body, headers)
        assert "the page is larger than the limit of 256.0 MiB" in pack(manifest, status=1)


def test_only_the_start_of_a_package_is_searched_and_huge_metadata_is_not_read(pack_files):
    filler = tarfile.TarInfo("far-1.0/filler")
    filler.size = 1 << 30
    metadata = {"a-1.0/PKG-INFO": b"Requires-Python: >=3\n"}
    padding = bz2.compress(filler.tobuf()) + bz2.compress(bytes(1 << 20)) * 1024
    name, long_wheel = wheel("long", "1.0", metadata="X: " + "a" * (16 << 20) + "\nRequires-Python: >=3\n")
    files = {
        "near-1.0.tar.bz2": tar_of({"a-1.0/filler": TEXT} | metadata, "bz2"),
        "far-1.0.tar.bz2": padding + tar_of(metadata, "bz2"),
        name: long_wheel,
    }
    bundle = pack_files({f"https://files.test/{name}": body for name, body in files.items()})
    packed = index_of(bundle)["files"]
    assert len(packed) == 3
    packages = {file["python"]["project"]: file["python"]["requires_python"] for file in packed if "python" in file}
    assert packages == {"near": ">=3", "long": ""}


def test_lfs_batches_have_largest_sizes_both_ways(origin, serve, cache):
    def ask(daemon, count):
        batch = json.dumps({"operation": "download", "objects": [{"oid": "0" * 64, "size": 1}] * count})
        with daemon.open(f"{FRAME}.git/info/lfs/objects/batch", LFS, "POST", batch) as reply:
            return reply.status, reply.read().decode()

    offline = serve()
    assert ask(offline, 1000)[0] == 200
    assert ask(offline, 50_000) == (413, "mirror: the LFS batch is larger than 4 MiB\n")
    origin.put(FRAME, b" " * (17 << 20))
    status, text = ask(cache(), 1)
    assert (status, "answer is larger than the limit of 16.0 MiB" in text) == (502, True)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("CMakeLists.txt", "set(a TEXT)\nstring(REPLACE x ${a} b ${a})\nfile(DOWNLOAD URL f)"),
        ("CMakeLists.txt", "set(a TEXT)\nset(c LIST)\nlist(JOIN c ${a} b)\nfile(DOWNLOAD URL f)"),
        ("get.sh", "a=TEXT\nb=${a//x/TEXT}\nwget URL"),
        ("get.py", "a = 'TEXT'\nb = a.replace('x', a)\nurlretrieve('URL', b)"),
    ],
)
def test_a_scan_does_not_build_a_value_of_gigabytes(far, name, source):
    far.write(f"tree/{name}", source.replace("TEXT", "x" * 200_000).replace("LIST", "y;" * 10_000).replace("URL", URL))
    with far.start("mirror", "scan", "tree") as process:
        assert URL in process.stdout.read()
        assert os.wait4(process.pid, 0)[2].ru_maxrss < 1 << 20  # In KiB.


def test_a_scan_reports_what_is_too_large_or_too_long_to_follow(far):
    far.write("tree/big.sh", "#" * (4 << 20) + "\nwget https://files.test/big.tgz\n")
    far.write("tree/fits.sh", "#" * ((4 << 20) - 100) + "\nwget https://files.test/fits.tgz\n")
    calls = "".join(f"function(f{n})\n" + f"f{n + 1}()\n" * 10 + "endfunction()\n" for n in range(12))
    far.write("tree/CMakeLists.txt", calls + "f0()\n")
    report = json.loads(far.mirror("scan", "tree", "--json"))
    assert [file["url"] for file in report["file"]] == ["https://files.test/fits.tgz"]
    assert sorted(item["what"] for item in report["unresolved"]) == [
        "not read to its end: it takes too many steps to follow",
        "not read: it is larger than 4.0 MiB",
    ]
