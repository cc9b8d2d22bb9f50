"""Content to publish, the manifest entries that name it, and ways to read and spoil the result."""

import contextlib
import hashlib
import io
import json
import random
import tarfile
import zipfile
from urllib.parse import unquote

URL = "https://files.test/a.bin"
MIB = 1 << 20
FRAME = "https://github.com/acme/frame"
FRESH = {"Cache-Control": "max-age=3600"}
HTML = {"Content-Type": "text/html"}
PAGE = b"<!DOCTYPE html><html><body>Press the button to go on.</body></html>"
LFS = {"Content-Type": "application/vnd.git-lfs+json"}
DEP = "https://github.com/acme/dep"


def random_bytes(size, seed=1):
    return random.Random(seed).randbytes(size)


def compressible_bytes(size, seed=1):
    """They shrink to about half, and no two ranges are alike."""
    return random_bytes(size // 2, seed).hex().encode()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def entry(kind, **keys):
    return f"[[{kind}]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def tar_of(members, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def members_of(bundle):
    with tarfile.open(bundle) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def index_of(bundle):
    with tarfile.open(bundle) as tar:
        return json.load(tar.extractfile("index.json"))


def held_names(bundle):
    """The last part of each file's URL."""
    return sorted(unquote(file["url"].rpartition("/")[2]) for file in index_of(bundle)["files"])


def with_index(members, change):
    """A bundle of these members, whose index has been through `change` and has a good checksum again."""
    index = json.loads(members["index.json"])
    del index["checksum"]
    change(index)
    text = json.dumps(index, indent=2, ensure_ascii=False).removesuffix("\n}") + ",\n"
    covered = text.encode(errors="surrogateescape")
    return tar_of(members | {"index.json": covered + f'  "checksum": "{sha256(covered)}"\n}}\n'.encode()})


def wheel(name, version, tag="py3-none-any", metadata=""):
    """Returns its file name and its bytes."""
    buffer = io.BytesIO()
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
        "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(f"{name}.py", f"print('{name} {version}')")
        for filename, text in files.items():
            archive.writestr(f"{name}-{version}.dist-info/{filename}", text)
    return f"{name}-{version}-{tag}.whl", buffer.getvalue()


def tracked(body):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256(body)}\nsize {len(body)}\n"
    return {".gitattributes": "*.bin filter=lfs -text\n", "model.bin": pointer}


def flip_byte(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 0x10
    path.chmod(0o644)
    path.write_bytes(content)


def spoil(bundle, content, position=0):
    """Flips a byte of the member that holds this content, at that position of its stored bytes."""
    with tarfile.open(bundle) as tar:
        member = next(member for member in tar if sha256(content) in member.name)
    flip_byte(bundle, member.offset_data + position)


def without_chunks(bundle):
    """The bundle as releases before chunk digests wrote it."""

    def strip(index):
        for member in index["members"]:
            member.pop("chunks", None)
            member.pop("frames", None)

    return with_index(members_of(bundle), strip)


def size_of(folder):
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):  # A daemon may be evicting.
            total += path.stat().st_size if path.is_file() else 0
    return total
