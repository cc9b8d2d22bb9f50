#include "mirror/serve/probes.hpp"
#include "test.hpp"

namespace mirror::serve {

TEST_CASE("cargo's question to GitHub is a probe, and the rest of that API is not") {
    CHECK(is_routine_probe(test::url("https://api.github.com/repos/a/b/commits/HEAD")));
    CHECK_FALSE(is_routine_probe(test::url("https://api.github.com/repos/a/b/releases/latest")));
    CHECK_FALSE(is_routine_probe(test::url("https://h/repos/a/b/commits/HEAD")));
}

} // namespace mirror::serve
