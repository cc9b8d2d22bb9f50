import signal

import pytest
from machines import eventually, needs_root
from samples import URL

GET = f"curl -fsS {URL}"


@pytest.fixture
def bundle(pack_files):
    return pack_files({URL: b"a"})


def test_the_command_keeps_its_words_its_input_and_its_status(bundle, far):
    assert far.mirror("run", bundle, "--", "printf", "%s|", "--store", "", "--", "a b") == "--store||--|a b|"
    assert far.run("sh", "-c", 'echo in | mirror run "$0" -- cat', bundle) == "in\n"
    assert far.under(bundle, "exit 42", status=42) == ""
    far.under(bundle, "kill -9 $$", status=137)
    far.write("no-shebang", "echo ran").chmod(0o755)
    assert far.mirror("run", bundle, "--", "./no-shebang") == "ran\n"


def test_its_own_failures_have_their_own_status(bundle, far):
    assert "absent.mirror" in far.mirror("run", "absent.mirror", "--", "true", status=125)
    assert "absent" in far.mirror("run", bundle, "--", "absent", status=127)
    assert "two dashes" in far.mirror("run", bundle, "true", status=2)


def test_misses_are_reported_and_kept_but_probes_are_not(bundle, far):
    far.under(bundle, "curl -s https://index.test/simple/pip/ https://files.test/dists/stable/InRelease")
    assert f"{URL}2" in far.mirror("run", "--strict", bundle, "--", "curl", "-s", f"{URL}2", status=125)
    assert [line.split()[-1] for line in far.mirror("misses").splitlines()] == [f"{URL}2"]


def test_named_bundles_are_served_alone_and_stay_out_of_the_store(bundle, pack_files, far):
    far.mirror("import", pack_files({f"{URL}2": b"b"}, name="imported"))
    assert far.under(bundle, f"{GET}; {GET}2", status=22)
    assert far.stdout == "a"
    assert far.mirror("run", "--", "sh", "-c", f"{GET}; {GET}2") == "b"
    assert far.mirror("run", bundle, "--snapshot", "imported", "--", "sh", "-c", f"{GET}; {GET}2") == "ab"
    assert "demo" not in far.mirror("list")


def test_of_two_bundles_the_later_one_named_wins(bundle, pack_files, far):
    other = pack_files({URL: b"b"}, name="other")
    assert [far.mirror("run", *pair, "--", *GET.split()) for pair in ((bundle, other), (other, bundle))] == ["b", "a"]


def test_competing_settings_are_overridden_and_others_kept(bundle, far):
    far.env |= dict.fromkeys(["https_proxy", "HTTPS_PROXY", "all_proxy"], "http://127.0.0.1:9")
    far.env |= {"NO_PROXY": "*", "no_proxy": "files.test", "GIT_CONFIG_PARAMETERS": "'user.name=Kept'"}
    far.env["SYSTEM_WGETRC"] = str(far.write("wgetrc", "quiet=on\nhttps_proxy=http://127.0.0.1:9"))
    assert far.under(bundle, f"{GET}; wget -O - {URL}; git config user.name") == "aaKept\n"
    assert far.stderr == ""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_is_passed_on_and_the_mirror_outlasts_it(bundle, far, number):
    script = f"trap '{GET}; exit 7' {number.value}; touch ready; while sleep 0.05; do :; done"
    # Under nohup or in a background job the signal would come ignored, and sh could not trap it.
    with far.start("env", "--default-signal", "mirror", "run", bundle, "--", "sh", "-c", script) as process:
        eventually((far.home / "ready").exists)
        process.send_signal(number)
        assert (process.communicate()[0], process.returncode) == ("a", 7)
    assert list((far.store / "tmp").iterdir()) == []


@needs_root
def test_another_user_is_refused(bundle, far):
    curl = f"curl -q -s -o /dev/null -w %{{http_code}} {URL.replace('https', 'http')}"
    assert far.under(bundle, f"{curl}; setpriv --reuid 4321 {curl}") == "200403"


def test_a_miss_with_a_secret_clears_once_it_is_answered(bundle, pack_files, far):
    signed = f"{URL}?token=hunter2"
    far.under(bundle, f"curl -fs {signed}", status=22)
    assert f"{URL}?token=masked-" in far.mirror("misses")
    far.mirror("import", pack_files({signed: b"a"}, name="signed"))
    assert far.mirror("misses") == ""
