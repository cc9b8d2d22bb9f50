#include "mirror/util/utf8.hpp"
#include "test.hpp"

namespace mirror::util {

TEST_CASE("stray bytes are replaced, and characters kept") {
    CHECK(as_valid_utf8("a\u00e9\u4e2d\U0001f600") == "a\u00e9\u4e2d\U0001f600");
    CHECK(as_valid_utf8("\xc0\x80") == "\ufffd\ufffd");
    CHECK(as_valid_utf8("\xed\xa0\x80") == "\ufffd\ufffd\ufffd");
    CHECK(as_valid_utf8("a\xe4") == "a\ufffd");
}

} // namespace mirror::util
