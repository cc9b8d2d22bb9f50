#include "conda.hpp"

#include "mirror/ecosystems/url_path.hpp"

namespace mirror::ecosystems::conda {

namespace {

/// CHANNEL/SUBDIR/NAME-VERSION-BUILD.conda
std::optional<model::Purl> purl(const model::File& /*file*/, const util::Url& url) {
    const UrlPath path(url);
    auto stem = path.from_end(0);
    const std::string type = util::consume_suffix(stem, ".conda")     ? "conda"
                             : util::consume_suffix(stem, ".tar.bz2") ? "tar.bz2"
                                                                      : "";
    const std::string subdir(path.from_end(1));
    const auto system = util::cut(subdir, "-");
    const auto build = cut_at_last(stem, '-');
    const auto version = cut_at_last(build.before, '-');
    if (type.empty() || !version.found ||
        (subdir != "noarch" && !(system.found && util::has({"linux", "osx", "win"}, system.before)))) {
        return std::nullopt;
    }
    return model::Purl{"conda",
                       {},
                       std::string(version.before),
                       std::string(version.after),
                       {{"build", std::string(build.after)},
                        {"channel", std::string(path.from_end(2))},
                        {"subdir", subdir},
                        {"type", type}}};
}

bool is_immutable(const util::Url& url) {
    return path_matches(url, {"*.conda", "*/noarch/*.tar.bz2", "*/linux-*/*.tar.bz2", "*/win-*/*.tar.bz2",
                              "*/osx-*/*.tar.bz2"});
}

bool is_index(const util::Url& url) {
    return path_matches(url, {"*repodata*"});
}

bool is_probe(const util::Url& url) {
    // Conda and mamba fall back to repodata.json.
    return path_matches(url, {"*/repodata.json.*", "*/repodata.jlap", "*/repodata_shards.msgpack.zst",
                              "*/current_repodata.json*", "*/notices.json"});
}

} // namespace

constinit const Ecosystem k_ecosystem = {
    .name = "conda",
    .title = "conda",
    .is_immutable = is_immutable,
    .is_index = is_index,
    .is_probe = is_probe,
    .purl = purl,
};

} // namespace mirror::ecosystems::conda
