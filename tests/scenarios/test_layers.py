import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_layering_check_catches_a_stray_include(far):
    for folder in ("src", "include", "daemon", "mirror_tool"):
        shutil.copytree(ROOT / folder, far.home / folder)
    far.run("python3", ROOT / "scripts/check_layers.py", far.home)
    far.write(
        "include/mirror/net/http/stray.hpp",
        """#include "mirror/store/store.hpp"
#include <boost/beast/http.hpp>
#include "mirror/net/upstream/client.hpp"
auto size = std::filesystem::file_size("a");
""",
    )
    far.write("src/pack/stray.hpp", '#include "mirror/ecosystems/pypi/entry.hpp"\n')
    problems = far.run("python3", ROOT / "scripts/check_layers.py", far.home, status=1)
    assert "stray.hpp:1: mirror/store/store.hpp: net may not use store" in problems
    assert "stray.hpp:2: boost/beast/http.hpp" in problems
    assert "stray.hpp:3: mirror/net/upstream/client.hpp: upstream is a later part of net" in problems
    assert "stray.hpp:4: use mirror::fs" in problems
    assert "pack/stray.hpp:1: mirror/ecosystems/pypi/entry.hpp: it belongs in" in problems
