#include "mirror/util/folder.hpp"
#include "targets.hpp"
#include "test.hpp"

#include <map>

namespace mirror::fuzz {

TEST_CASE("the fuzzers' seeds and findings break no promise") {
    const std::map<std::string, void (*)(std::string_view)> targets = {
        {"bundles", bundles}, {"cache_headers", cache_headers}, {"packages", packages}, {"packets", packets},
        {"ranges", ranges},   {"scanners", scanners},           {"urls", urls}};
    const auto folders = util::entries_of(MIRROR_FUZZ_INPUTS);
    REQUIRE(folders.size() == targets.size());
    for (const auto& folder : folders) {
        for (const auto& file : util::entries_of(folder)) {
            CAPTURE(file.string());
            CHECK_NOTHROW(targets.at(folder.filename())(util::read_file(file)));
        }
    }
}

} // namespace mirror::fuzz
