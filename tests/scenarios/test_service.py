import os
import socket
import ssl
import threading
from pathlib import Path

import pytest
from machines import eventually
from samples import FRESH, URL, sha256

pytestmark = pytest.mark.threads

EXAMPLE = Path(__file__).parents[2] / "systemd/mirror.toml"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('max_sise = "1G"', 'did you mean "max_size"'),
        ('max-size = "lots"', "is not a size"),
        ('allow = ["10.0.0.0/33"]', "is not a range of addresses"),
        ('mode = ["cache", "offline"]', "takes one value"),
        ("threads = 0", "from 1 to 256"),
        ('upstream_proxy = "ftp://me:hunter2@host"', '"ftp://host" is not a proxy'),
        ('upstream_ca = "absent.pem"', "absent.pem"),
        ('ca_key = "mirror.toml"', "both a certificate and a key"),
        ('snapshot = "absent"', "no snapshot named"),
        ('store = "mirror.toml/store"', "Not a directory"),
        ('store = ""', "it is empty"),
        (r'store = "a\new"', "a backslash in"),
        ('rule = [{url = "*.bin"}]', "a rule needs"),
        ("listen = 127.0.0.1:3143", "must be TOML"),
    ],
)
def test_a_bad_configuration_is_refused_with_its_line(far, line, complaint):
    error = far.mirror("serve", "--config", far.write("mirror.toml", f"# A comment\n{line}\n"), status=1)
    assert "mirror.toml:2: " in error
    assert complaint in error


def test_a_bad_bucket_is_refused_with_its_line(far):
    error = far.mirror("serve", "--config", far.write("mirror.toml", '# A comment\nbucket = "lab/mirror"'), status=2)
    assert "mirror.toml:2: bucket: " in error


def test_every_line_of_the_example_works(serve, far, origin):
    far.write("company-ca.pem", origin.certificate.read_bytes())
    far.run("htpasswd", "-cbB", "users", "ann", "one")
    far.run(
        "sh", "-ec", "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -keyout site-ca.key -out site-ca.pem"
    )
    lines = [line.removeprefix("#") for line in EXAMPLE.read_text().splitlines() if not line.startswith("# ")]
    text = "\n".join(line for line in lines if not line.startswith(("snapshot", "bundle", "trust", "transparent")))
    text = text.replace("s3://lab/mirror", f"file://{far.home}")
    daemon = serve(flags=["--config", far.write("mirror.toml", text), "--allow", "127.0.0.1", "--store", far.store])
    assert "as a cache" in daemon.log()
    flags = {
        word.removeprefix("--").replace("-", "_")
        for word in far.mirror("serve", "--help").split()
        if word.startswith("--")
    }
    assert {flag for flag in flags if flag not in "\n".join(lines)} == {"config"}


def test_a_reload_takes_a_good_file_and_keeps_the_old_over_a_bad_one(origin, serve, far):
    origin.put(URL, b"a")
    config = far.write("etc/mirror.toml", 'mode = "offline"')
    daemon = serve(flags=["--config", config, "--upstream-proxy", origin.address])
    assert daemon.get(URL)[0] == 404
    far.write("etc/roots.pem", origin.certificate.read_bytes())
    rule = '[[rule]]\nurl = "files.test/*.bin"\nfresh = "1h"'
    far.write(config, f'\ufeffmode = "cache"\r\nupstream_ca = "roots.pem"\r\nupstream_proxy = "127.0.0.1:9"\r\n{rule}')
    daemon.reload()
    assert daemon.read(URL) == b"a"
    far.write(config, 'mode = "offline"\nallow = "nobody"')
    assert "mirror.toml:2" in daemon.reload()
    assert (daemon.read(URL), daemon.read(f"{URL}2"), len(origin.seen)) == (b"a", b"a", 2)


def test_sigterm_lets_a_download_finish_and_takes_no_new_client(origin, cache):
    release = threading.Event()

    def slowly(request):
        request.send(200, b"half", FRESH | {"Content-Length": 8})
        release.wait(60)
        request.wfile.write(b"rest")

    origin.on(URL, slowly)
    daemon = cache()
    response = daemon.open(URL)
    daemon.process.terminate()

    def refuses():
        with socket.socket() as link:
            return link.connect_ex(("127.0.0.1", daemon.port)) != 0

    eventually(refuses)
    release.set()
    assert (response.read(), daemon.process.wait(30)) == (b"halfrest", 0)


def test_sockets_readiness_and_the_watchdog_work_as_systemd_has_them(far):
    name = f"mirror-test-{os.getpid()}"
    with socket.create_server(("127.0.0.1", 0)) as passed, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("\0" + name)
        manager.settimeout(30)
        far.env |= {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "300000", "LISTEN_FDS": "1"}
        script = f"LISTEN_PID=$$ exec mirror serve 3<&{passed.fileno()}"
        with far.start("bash", "-c", script, pass_fds=[passed.fileno()]) as process:
            try:
                assert [manager.recv(99).split()[0] for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
                assert far.run("curl", "-fsS", f"http://127.0.0.1:{passed.getsockname()[1]}/healthz") == "ok\n"
            finally:
                process.terminate()
            assert "3143" not in process.communicate()[1]
            eventually(lambda: manager.recv(99) == b"STOPPING=1")
    assert process.returncode == 0


def test_a_sites_own_intermediate_authority_signs_and_its_root_is_published(pack_files, serve, far):
    def certify(name, *more):
        key = ["-newkey", "rsa:2048", "-nodes", "-keyout", f"{name}.key"]
        far.run("openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *more)

    certify("root")
    certify("issuer", "-CA", "root.pem", "-CAkey", "root.key")
    far.write("chain.pem", far.read("issuer.pem") + far.read("root.pem"))
    assert "--ca-key" in far.mirror("serve", "--ca-cert", "chain.pem", "--ca-key", "root.key", status=2)
    daemon = serve(pack_files({URL: b"a"}), flags=["--ca-cert", "chain.pem", "--ca-key", "issuer.key"])
    assert daemon.read("/ca.pem") == far.read("root.pem")
    assert far.run("curl", "-fsS", "--cacert", "root.pem", "--proxy", daemon.url, URL) == "a"


def test_a_rotated_authority_is_taken_up_on_reload(serve, far):
    daemon = serve()
    before = far.mirror("ca")
    after = far.mirror("ca", "--rotate")
    daemon.reload()
    assert before != after
    assert after.strip().encode() in daemon.read("/")
    assert sha256(ssl.PEM_cert_to_DER_cert(daemon.read("/ca.pem").decode())) == after.strip()


def test_direct_hosts_stay_out_of_the_proxy_however_a_client_is_set_up(serve, machine):
    daemon, client = serve(flags=["--direct", "git.corp"]), machine()
    report = 'echo "$no_proxy"; git ls-remote --get-url git@git.corp:a'
    by_mirror = client.run("sh", "-ec", f'eval "$(mirror env --server {daemon.url})"; {report}')
    assert by_mirror == client.via(daemon, report)
    assert by_mirror.endswith(",git.corp\ngit@git.corp:a\n")


def test_pip_keeps_a_caching_daemon_as_its_proxy_despite_direct_hosts(cache, machine):
    daemon = cache("--direct", "git.corp")
    assert f"proxy = {daemon.url}" in machine().mirror("env", "--server", daemon.url, "--for", "pip")
