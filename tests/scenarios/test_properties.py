"""Promises that hold for any input, tried on random ones. A seed is part of its test's name."""

import contextlib
import http.client
import json
import math
import random
import ssl
import string
from urllib.parse import quote, urlsplit

import pytest
from samples import FRESH, entry, members_of, sha256

KIB = 1024
# A tar record, a page, a TLS record, the buffers of reads, zstd and copies, and the sample that export compresses.
BOUNDARIES = [0, 512, 4 * KIB, 16 * KIB, 64 * KIB, 128 * KIB, 256 * KIB, 1024 * KIB]
SENDFILE_SLICE = 4096 * KIB


def size_near(dice, boundary):
    return max(boundary + dice.choice([-1, 0, 1, dice.randint(-600, 600)]), 0)


def random_content(dice, size):
    """Noise, zeros and text, alone or mixed, so that some of it compresses and some only at first."""
    line = dice.randbytes(9).hex().encode()
    makers = [dice.randbytes, dice.randbytes, bytes, lambda length: (line * (length // len(line) + 1))[:length]]
    first = dice.choice([size, dice.randint(0, size)])
    return dice.choice(makers)(first) + dice.choice(makers)(size - first)


def random_url(dice, number):
    """As a person might write it."""
    pieces = [
        "a",
        "B",
        "/x",
        "//",
        " ",
        "é",
        "日",
        "+",
        "%2B",
        "%2F",
        "%25",
        "%7e",
        "%00",
        "'",
        "@",
        ";",
        "=",
        "[",
        "..",
    ]
    path = "".join(dice.choices(pieces, k=dice.randint(0, 8))) + dice.choice(["", "z" * 300])
    query = dice.choice(["", "", "?", "?v=1&v=2", "?q=a+b%20c", f"?token={dice.getrandbits(32)}"])
    site = dice.choice(["http://files.test", "https://files.test", "https://cdn.test"])
    return f"{site}/{number}-{path.replace('/..', '/_')}{query}"


def as_sent(url):
    return quote(url, safe=string.punctuation.replace("[", ""))


def connect(daemon, url):
    """A connection that is kept alive, through a tunnel for https, and the target to ask it for."""
    parts = urlsplit(url)
    if parts.scheme == "http":
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", daemon.port, timeout=60)), url
    context = ssl.create_default_context(cadata=daemon.get("/ca.pem")[2].decode())
    link = http.client.HTTPSConnection("127.0.0.1", daemon.port, timeout=60, context=context)
    link.set_tunnel(parts.hostname)
    return contextlib.closing(link), url.removeprefix(f"https://{parts.hostname}")


@pytest.mark.parametrize("seed", range(4))
def test_pack_then_import_returns_the_same_bytes(origin, pack, near, serve, seed):
    dice = random.Random(seed)
    contents = [random_content(dice, size_near(dice, boundary)) for boundary in BOUNDARIES * 3]
    contents += dice.sample(contents, 2)  # One member for two URLs.
    files = {random_url(dice, number): content for number, content in enumerate(contents)}
    for url, content in files.items():
        origin.put(as_sent(url), content)
    pins = [{"sha256": sha256(content)} if dice.random() < 0.5 else {} for content in contents]
    bundle = pack("".join(entry("file", url=url, **pin) for url, pin in zip(files, pins, strict=True)))
    assert {name.endswith(".zst") for name in members_of(bundle) if name.startswith("blobs/")} == {True, False}
    if seed % 2:
        size = size_near(dice, dice.choice([64, 256]) * KIB)
        parts = json.loads(near.mirror("export", "demo", "-o", "parts", "--split", size, "--json"))["parts"]
        assert len(parts) == math.ceil(bundle.stat().st_size / size) > 1
        bundle = near.home / dice.choice(parts)

    daemon = serve(bundle)
    for url, content in files.items():
        status, _, body = daemon.get(as_sent(url))
        assert (status, sha256(body)) == (200, sha256(content)), f"seed {seed}: {url}, of {len(content)} bytes"


def random_range(dice, size):
    """The header, and the positions that it asks for."""
    edges = [size, *(edge for edge in [*BOUNDARIES, SENDFILE_SLICE] if edge < size)]
    first, last = sorted(dice.choice([size_near(dice, dice.choice(edges)), dice.randint(0, size)]) for _ in range(2))
    whole = range(size)
    return dice.choice(
        [
            (f"bytes={first}-{last}", whole[first : last + 1]),
            (f"bytes={first}-{first + last}", whole[first : first + last + 1]),
            (f"bytes={last}-{last}", whole[last : last + 1]),
            (f"bytes={last}-", whole[last:]),
            (f"bytes=-{first}", whole[max(size - first, 0) :]),
        ]
    )


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize(("source", "seed"), [("snapshot", 1), ("cache", 2)])
def test_any_range_is_that_slice(origin, pack_files, serve, cache, source, scheme, seed):
    dice = random.Random(seed)
    sizes = [1, *(size_near(dice, edge) for edge in [16 * KIB, 64 * KIB, 256 * KIB, 1024 * KIB]), SENDFILE_SLICE + 9000]
    files = {f"{scheme}://files.test/{size}": dice.randbytes(size) for size in sizes}
    for url, content in files.items():
        origin.put(url, content, FRESH)
    daemon = serve(pack_files(files)) if source == "snapshot" else cache()

    for url, content in files.items():
        connection, target = connect(daemon, url)
        with connection as link:
            # In cache mode the first is a miss, and the next may join its download.
            for _ in range(30):
                header, span = random_range(dice, len(content))
                link.request("GET", target, headers={"Range": header})
                response = link.getresponse()
                body = response.read()
                case = f"seed {seed}: {header} of {url}"
                answer = (206, f"bytes {span[0]}-{span[-1]}") if span else (416, "bytes *")
                assert (response.status, response.headers["Content-Range"]) == (
                    answer[0],
                    f"{answer[1]}/{len(content)}",
                ), case
                assert not span or sha256(body) == sha256(content[span.start : span.stop]), case
