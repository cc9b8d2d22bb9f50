#include "mirror/util/string_pool.hpp"
#include "test.hpp"

namespace mirror::util {

TEST_CASE("a pool keeps equal strings once, and only while they are used") {
    StringPool pool;
    auto first = pool.share(std::string(1000, 'a'));
    const auto size = pool.size();
    CHECK(size >= 1000);
    CHECK(pool.share(std::string(1000, 'a')) == first);
    CHECK(*pool.share("b") == "b");
    CHECK(pool.size() == size);
    first.reset();
    CHECK(pool.size() == 0);
    CHECK(pool.share(std::string(1000, 'a'))->size() == 1000);
}

} // namespace mirror::util
