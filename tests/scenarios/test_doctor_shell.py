"""`mirror doctor` on a shell and its tools. Each fault is caused, and then cured by pasting what is printed."""

import json

import pytest
from patient import SECRET, Patient, listening

TRIED = ["curl", "wget", "git", "python", "pip"]
ALL = ["curl", "wget", "python3", "pip", "npm", "conda", "apt-config"]


@pytest.fixture
def elsewhere():
    """Another proxy, with a password, which must never be contacted."""
    with listening(lambda request: b"") as server:
        yield server.url.replace("//", f"//user:{SECRET}@")
        assert server.seen == []


def test_a_healthy_shell_raises_no_alarm_and_leaves_no_trace(cache, origin, machine):
    daemon = cache("--direct", "git.corp.test")
    patient = Patient(machine(), *ALL).set_up(daemon)
    assert patient.examine() == []
    assert patient.report["server"] == daemon.url
    assert {patient.said(name) for name in TRIED} == {"ok: it fetched over https through the daemon"}
    assert all(patient.said(name).startswith("ok") for name in ("https", "conda", "npm", "apt", "clock", "store"))
    assert (origin.seen, patient.machine.store.exists()) == ([], False)
    counts = [
        line for line in daemon.read("/metrics").decode().splitlines() if line.startswith("mirror_requests_total")
    ]
    assert {line.split()[1] for line in counts} == {"0"}


def test_inside_mirror_run(far):
    text = far.mirror("run", "--strict", "--", "mirror", "doctor")
    assert "ok       curl         it fetched over https through the daemon\n" in text
    assert text.splitlines()[-1].startswith("No fault")
    assert json.loads(far.mirror("misses", "--json"))["misses"] == []


def test_a_shell_that_is_not_set_up(serve, machine):
    daemon = serve()
    patient = Patient(machine(), *ALL)
    faults = patient.cured("", "proxy", "failed: https_proxy is not set", "--server", daemon.url)
    assert {fault["check"] for fault in faults} == {"proxy", "authority", *TRIED, "conda", "npm", "apt"}
    patient.machine.mirror("doctor", "--server", daemon.url, status=1)
    assert f'\n{" " * 24}eval "$(mirror env --server {daemon.url})"\n' in patient.machine.stdout
    patient.examine("export SHELL=/usr/bin/fish", "--server", daemon.url)
    assert patient.report["checks"][2]["commands"] == [f"mirror env --server {daemon.url} --shell fish | source"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("unset https_proxy", "failed: HTTPS_PROXY is set but https_proxy is not"),
        ("unset http_proxy HTTP_PROXY", "failed: http_proxy is not set"),
        ("export https_proxy=$OTHER", "not the daemon, and most clients prefer it to HTTPS_PROXY"),
        ("export HTTP_PROXY=$OTHER", "failed: HTTP_PROXY is http://127.0.0.1:"),
        (f"export http_proxy='me:a/{SECRET} #@127.0.0.1:1'", "failed: http_proxy is http://127.0.0.1:1,"),
        (f"export http_proxy=me:{SECRET}", "failed: http_proxy is something that is not an address"),
        ("export all_proxy=socks5${OTHER#http}", "warning: all_proxy is socks5://127.0.0.1:"),
        ("export no_proxy='*'", "failed: no_proxy has *"),
        ("export NO_PROXY=localhost,.github.com", "failed: NO_PROXY keeps github.com, codeload.github.com from"),
        ("export no_proxy=localhost,10.0.0.0/8,.files.test", "warning: no_proxy keeps .files.test from"),
        ("unset no_proxy NO_PROXY", "warning: no_proxy lacks localhost"),
    ],
)
def test_proxy_variables(serve, machine, elsewhere, script, words):
    daemon = serve()
    patient = Patient(machine(), "curl").set_up(daemon)
    faults = patient.cured(f"OTHER={elsewhere}; {script}", "proxy", words, "--server", daemon.url)
    assert {fault["check"] for fault in faults} == {"proxy"}


def test_other_names_for_the_daemon_and_direct_forges_are_no_fault(serve, machine):
    daemon = serve(flags=["--direct", "github.com"])
    patient = Patient(machine(), "curl", "wget").set_up(daemon)
    assert patient.examine("", "--server", f"localhost:{daemon.port}") == []
    assert patient.examine(f"export https_proxy=me:{SECRET}@localhost:{daemon.port}/") == []


def test_the_lasting_configuration_of_git_is_no_fault(serve, machine):
    daemon = serve()
    patient = Patient(machine()).set_up(daemon)
    assert patient.examine(f"mirror env --server {daemon.url} --for git >.gitconfig; unset GIT_SSL_CAINFO") == []


@pytest.mark.parametrize(
    ("tool", "script", "words"),
    [
        ("curl", 'echo "proxy = \\"$OTHER\\"" >.curlrc', "failed: it bypasses the daemon: proxy in"),
        ("curl", "printf '# A\\n-x %s\\n' $OTHER >.curlrc", "failed: it bypasses the daemon: -x in"),
        ("curl", "echo 'noproxy = *' >.curlrc", ".curlrc has *"),
        ("curl", "echo 'cacert = /gone.pem' >.curlrc", ".curlrc names /gone.pem, which is gone"),
        ("wget", "echo https_proxy = $OTHER >.wgetrc", "failed: it bypasses the daemon: https_proxy in"),
        ("wget", "echo use_proxy = off >.wgetrc", ".wgetrc gives it no proxy"),
        ("wget", "unset SYSTEM_WGETRC", "failed: it does not trust the daemon"),
        (
            "git",
            "unset GIT_CONFIG_PARAMETERS; git config --global http.proxy $OTHER",
            "http.proxy gives it http://127.",
        ),
        ("git", "git config --global http.https://h.test/.proxy $OTHER", "http.https://h.test/.proxy gives it"),
        ("git", "git config --global http.https://u:p@h.test/org.proxy $OTHER", "http.https://h.test/org.proxy gives"),
        ("git", "git config --global http.https://mirror.invalid.proxy $OTHER", "failed: it bypasses"),
        ("git", "unset GIT_SSL_CAINFO; git config --global http.sslCAInfo /gone.pem", "http.sslCAInfo names /gone.pem"),
        ("git", "git init -q; git config remote.origin.proxy $OTHER", "warning: the remote origin here bypasses"),
        ("python3", "unset SSL_CERT_FILE", "failed: it does not trust the daemon"),
        ("pip", "mkdir -p .pip; printf '[global]\\nproxy: %s' $OTHER >.pip/pip.conf", "bypasses the daemon: proxy in"),
        (
            "pip",
            "unset PIP_CERT REQUESTS_CA_BUNDLE CURL_CA_BUNDLE; mkdir -p .pip;"
            "printf '[global]\\ncert = %s' $FOREIGN >.pip/pip.conf",
            "which lacks the daemon's authority",
        ),
        (
            "conda",
            "unset CONDARC; printf 'proxy_servers:\\n  https: %s' $OTHER >.condarc",
            "bypasses the daemon: https in",
        ),
        ("conda", "export CONDARC=own.yml; printf 'proxy_servers:\\n  http: %s' $OTHER >own.yml", "http in own.yml"),
        ("npm", "unset npm_config_https_proxy; echo https-proxy=$OTHER >.npmrc", "bypasses the daemon: https-proxy in"),
        (
            "npm",
            "unset npm_config_cafile; echo cafile=$FOREIGN >.npmrc",
            "failed: it does not trust the daemon: cafile in",
        ),
        (
            "apt-config",
            'export APT_CONFIG=$HOME/apt.conf; echo "Acquire::http::Proxy \\"$OTHER\\";" >>apt.conf',
            "bypasses the daemon: Acquire::http::Proxy gives it",
        ),
    ],
)
def test_a_tools_own_settings(serve, machine, elsewhere, origin, tool, script, words):
    patient = Patient(machine(), tool).set_up(serve())
    check = {"python3": "python", "apt-config": "apt"}.get(tool, tool)
    faults = patient.cured(f"OTHER={elsewhere}; FOREIGN={origin.certificate}; {script}", check, words)
    assert {fault["check"] for fault in faults} == {check}


def test_settings_that_the_set_up_overrides_are_no_fault(serve, machine, elsewhere):
    patient = Patient(machine(), "pip", "npm", "conda", "apt-config")
    home = patient.machine
    home.write(
        ".gitconfig", f'[http]\nproxy = {elsewhere}\nsslCAInfo = /gone\n[http "https://h.test"]\nproxy = {elsewhere}'
    )
    home.write(".config/pip/pip.conf", f"[global]\nproxy = {elsewhere}\ncert = /gone\n")
    home.write(".npmrc", f"proxy={elsewhere}\nhttps-proxy={elsewhere}\ncafile=/gone\n")
    home.write(".condarc", f"proxy_servers:\n  https: {elsewhere}\nssl_verify: /gone\n")
    home.write("apt.conf", home.read("apt.conf").decode() + f'Acquire::http::Proxy "{elsewhere}";\n')
    assert patient.set_up(serve()).examine() == []


def test_a_rewrite_to_another_site_is_named_and_not_followed(serve, machine, elsewhere):
    patient = Patient(machine()).set_up(serve())
    patient.examine(f"git config --global url.{elsewhere}/.insteadOf https://")
    assert "warning: an insteadOf turns https://github.com/OWNER/REPO into" in patient.said("git")


def test_a_rewrite_to_ssh_is_a_fault_and_one_that_adds_a_login_is_not(serve, machine):
    patient = Patient(machine()).set_up(serve())
    assert (
        patient.examine(f"git config --global url.https://x:{SECRET}@github.com/.insteadOf https://github.com/") == []
    )
    patient.examine("rm .gitconfig; git config --global url.git@github.com:.insteadOf https://github.com/")
    assert "failed: an insteadOf turns https://github.com/OWNER/REPO into git@github.com:OWNER" in patient.said("git")


def test_it_says_when_it_has_checked_no_daemon(far):
    assert far.mirror("doctor").splitlines()[-1].startswith("No daemon was checked.")


def test_an_authority_that_was_rotated_or_whose_file_is_gone(serve, far, machine):
    daemon = serve()
    patient = Patient(machine(), "curl", "wget", "python3")
    patient.machine.write("old.sh", patient.machine.mirror("env", "--server", daemon.url))
    far.mirror("ca", "--rotate")
    daemon.reload()
    faults = patient.cured(". ./old.sh", "authority", "before `mirror ca --rotate`")
    assert {fault["check"] for fault in faults} == {"authority", "curl", "wget", "git", "python"}
    faults = patient.set_up(daemon).cured('rm "$SSL_CERT_FILE"', "authority", "roots.pem, which is gone")
    assert {fault["check"] for fault in faults} == {"authority", "curl", "wget", "git", "python"}


def test_a_tool_that_fails_otherwise_or_never_ends(serve, machine):
    patient = Patient(machine()).set_up(serve())
    patient.script("wget", f"echo 'bad line: proxy me:{SECRET}@host' >&2; exit 2")
    # It ignores SIGTERM, and ends when the doctor has.
    patient.script("curl", "trap '' TERM; while kill -0 $PPID; do /bin/sleep 0.2; done")
    assert [fault["message"] for fault in patient.examine()] == [
        "the check did not end within 20 seconds",
        "it could not be tried: ...@host",
    ]
