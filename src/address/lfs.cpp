#include "mirror/address/lfs.hpp"

#include "mirror/util/text.hpp"

#include <fmt/core.h>

namespace mirror::address {
namespace {

constexpr std::string_view k_ending = "/info/lfs";

} // namespace

util::Url lfs_endpoint(const RepositoryUrl& repository) {
    const auto written = util::Url::parse_http(repository.as_written());
    const auto https = repository.over_https();
    auto url = written
                   ? *written
                   : util::Url::parse(https ? https->as_written() : "https://" + repository.key()).value();
    std::string_view path = url.path;
    util::consume_suffix(path, "/");
    util::consume_suffix(path, ".git");
    url.path = fmt::format("{}.git{}", path.empty() ? "/" : path, k_ending);
    return url;
}

util::Url lfs_object_url(const util::Url& endpoint, std::string_view oid) {
    const auto whole = endpoint.str();
    auto base = util::cut(whole, "?").before;
    util::consume_suffix(base, "/");
    auto start = base;
    const auto repository =
        util::consume_suffix(start, k_ending) ? RepositoryUrl::parse(start) : std::nullopt;
    const auto canonical =
        repository ? fmt::format("https://{}.git{}", repository->key(), k_ending) : std::string(base);
    return util::Url::parse(fmt::format("{}/objects/{}", canonical, oid)).value();
}

} // namespace mirror::address
