"""Each client downloads through a cache with only its file from `mirror env --for`."""

import pytest
from python_index import INDEX, PythonIndex
from test_maven import NAME, PARENT, project
from test_other_locks import REGISTRY, Cargo, Npm

FILES = {
    "uv": ".config/uv/uv.toml",
    "npm": ".npmrc",
    "cargo": ".cargo/config.toml",
    "maven": ".m2/settings.xml",
}
UV = "uv pip install -q --python /usr/bin/python3 --target site"


def prepare(tool, origin, machine):
    """Publishes a package. Returns a script that downloads it, and the name of the file that it asks for."""
    if tool == "uv":
        PythonIndex(origin).wheel("demo")
        machine.install("uv")
        return f"{UV} -i {INDEX} demo", "demo-1.0-py3-none-any.whl"
    if tool == "maven":
        origin.put(PARENT, project(NAME).encode())
        central = "<repository><id>central</id><url>https://files.test/m2</url></repository>"
        app = (
            f"<parent>{NAME}<relativePath/></parent><artifactId>app</artifactId><repositories>{central}</repositories>"
        )
        machine.write("pom.xml", project(app))
        machine.env["MAVEN_OPTS"] = "-Duser.home=."
        return "mvn -q -B validate", "base-1.pom"
    client = {"npm": Npm, "cargo": Cargo}[tool](origin)
    client.set_up(machine, REGISTRY)
    for name, text in client.files.items():
        machine.write(f"app/{name}", text)
    return f"(cd app; {client.install})", client.packed[-1]


def configure(tool, machine, server):
    """Saves the tool's file, and follows its instructions."""
    (machine.home / FILES[tool]).parent.mkdir(parents=True, exist_ok=True)
    machine.run("sh", "-c", f'mirror env --server "$0" --for {tool} >>{FILES[tool]}', server)
    text = machine.read(FILES[tool]).decode()
    assert f"Save this as ~/{FILES[tool]}" in text
    if tool == "maven":
        machine.write(".mavenrc", machine.stderr.splitlines()[-1])
    if tool == "uv":
        machine.env["SSL_CERT_FILE"] = text.partition("set SSL_CERT_FILE to ")[2].splitlines()[0]
    return text


@pytest.mark.parametrize("tool", FILES)
def test_a_client_needs_only_its_file(origin, cache, machine, tool):
    client = machine()
    script, wanted = prepare(tool, origin, client)
    assert "password" not in configure(tool, client, cache().url)
    client.run("sh", "-ec", script)
    assert "unknown" not in client.stderr
    assert origin.asked_for(wanted)


def test_uv_pip_needs_no_authority_offline(origin, pack, serve, far):
    PythonIndex(origin).wheel("demo")
    daemon = serve(pack('[[file]]\nurl = "https://files.test/python/demo-1.0-py3-none-any.whl"\n'))
    far.install("uv")
    far.write(FILES["uv"], far.mirror("env", "--server", daemon.url, "--for", "uv"))
    assert far.run("sh", "-ec", f"{UV} demo; cat site/demo.py") == "print('demo 1.0')"
