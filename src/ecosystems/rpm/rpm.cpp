#include "rpm.hpp"

#include "mirror/ecosystems/url_path.hpp"

namespace mirror::ecosystems::rpm {

namespace {

bool is_immutable(const util::Url& url) {
    return path_matches(url, {"*.rpm"});
}

bool is_index(const util::Url& url) {
    return path_matches(url, {"*/repodata/*"});
}

} // namespace

constinit const Ecosystem k_ecosystem = {
    .name = "rpm",
    .title = "RPM",
    .is_immutable = is_immutable,
    .is_index = is_index,
};

} // namespace mirror::ecosystems::rpm
