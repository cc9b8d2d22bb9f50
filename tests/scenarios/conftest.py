import itertools
import json
import tomllib

import pytest
from bucket_site import Site
from machines import Daemon, Machine, Repository, eventually
from operations import World
from origin import Origin, make_certificate
from samples import entry, sha256
from seaweed import WEED, Seaweed


@pytest.fixture
def fault_step(request):
    return request.config.getoption("--fault-step")


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """An S3 server that tests share. A test that stops one makes a `Seaweed` of its own."""
    if not WEED.exists():
        pytest.skip("SeaweedFS is not installed")
    server = Seaweed(tmp_path_factory.mktemp("seaweed"))
    yield server
    server.stop()


@pytest.fixture
def site(s3, machine, near):
    """Machines that share an empty bucket."""
    # Packing only prepares these tests, and ThreadSanitizer cannot see the locks of the libraries that it uses.
    near.env["TSAN_OPTIONS"] = "report_bugs=0"
    made = Site(s3, machine)
    yield made
    made.stop()


@pytest.fixture
def origin(certificate, tmp_path):
    server = Origin(certificate, tmp_path / "origin")
    yield server
    server.stop()


@pytest.fixture
def machine(tmp_path):
    """Makes machines that reach nothing. The space in each home's name tries every use of a path."""
    numbers = itertools.count()
    return lambda: Machine(tmp_path / f"home {next(numbers)}")


@pytest.fixture
def far(machine):
    return machine()


@pytest.fixture
def near(machine, origin):
    """A machine behind a proxy, which is the origin."""
    connected = machine()
    connected.env |= origin.variables
    return connected


@pytest.fixture
def git_log():
    """Watches a machine. Returns a function that gives the arguments of each git that mirror has run there since."""

    def watch(one):
        log = one.write("git.log", "")
        note = f'[ "$(cat /proc/$PPID/comm)" != mirror ] || echo "$*" >>"{log}"'
        one.write("bin/git", f'#!/bin/sh\n{note}\nexec /usr/bin/git "$@"\n').chmod(0o755)
        one.env["PATH"] = f"{one.home}/bin:{one.env['PATH']}"

        def take():
            lines = log.read_text().splitlines()
            log.write_text("")
            return lines

        return take

    return watch


@pytest.fixture
def world(origin, tmp_path):
    return World(origin, tmp_path / "watched home")


@pytest.fixture
def repository(origin):
    return lambda url: Repository(origin.repository_path(url), url)


@pytest.fixture
def lfs_server(origin):
    def start(endpoint, body, login=None):
        def answer(request):
            if request.headers["Authorization"] != login:
                return request.send(401)
            link = {"href": f"https://cdn.test/{sha256(body)}?sig=hunter2", "header": {"X-Ticket": "1"}}
            objects = [item | {"actions": {"download": link}} for item in json.loads(request.body)["objects"]]
            request.send(200, json.dumps({"objects": objects}).encode())

        origin.on(f"{endpoint}/objects/batch", answer)
        origin.on(f"https://cdn.test/{sha256(body)}", lambda r: r.send(200 if r.headers["X-Ticket"] else 403, body))

    return start


@pytest.fixture
def pack(near):
    """Returns the bundle, or the error output where a failure is expected."""

    def run(manifest, *flags, name="demo", status=0):
        output = near.mirror("pack", near.write(f"{name}.toml", manifest), *flags, status=status)
        return output if status else near.home / f"{name}.mirror"

    return run


@pytest.fixture
def pack_target(near):
    """As `pack`, for a lock file or a folder on the near machine."""

    def run(target, *flags, name="target", status=0):
        output = near.mirror("pack", target, "-o", f"{name}.mirror", *flags, status=status)
        return output if status else near.home / f"{name}.mirror"

    return run


@pytest.fixture
def record(near):
    """Records a script on the near machine. Returns the bundle; the script's output is `near.stdout`."""

    def run(script, status=0, name="made"):
        near.mirror("record", "-o", f"{name}.mirror", "--", "sh", "-ec", script, status=status)
        return near.home / f"{name}.mirror"

    return run


@pytest.fixture
def second_trip(near, far):
    """Packs the misses and imports them. Returns the manifest."""

    def run(*flags):
        eventually(lambda: json.loads(far.mirror("misses", "--json"))["misses"])  # A daemon writes them in batches.
        text = far.mirror("misses", "-o", "-", *flags)
        near.mirror("pack", near.write("wanted.toml", text), "-o", "more.mirror")
        far.mirror("import", near.home / "more.mirror")
        return tomllib.loads(text)

    return run


@pytest.fixture
def pack_files(origin, pack):
    def run(files, **options):
        for url, content in files.items():
            origin.put(url, content)
        return pack("".join(entry("file", url=url, sha256=sha256(body)) for url, body in files.items()), **options)

    return run


@pytest.fixture
def serve(far):
    """Imports bundles on the far machine, and starts a daemon there."""
    daemons = []

    def start(*bundles, flags=()):
        if bundles:
            far.mirror("import", *bundles)
        daemons.append(Daemon(far, *flags))
        return daemons[-1]

    yield start
    for daemon in daemons:
        daemon.stop()


@pytest.fixture
def cache(serve, origin):
    """Starts a caching daemon on the far machine, whose parent proxy is the origin."""
    return lambda *flags: serve(flags=[*origin.cache_flags, *flags])
