#include "locks.hpp"
#include "mirror/ecosystems/ecosystem.hpp"
#include "mirror/ecosystems/pypi/resolver.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "package.hpp"
#include "repodata.hpp"
#include "solver.hpp"

namespace mirror::ecosystems {
namespace conda {
namespace {

std::optional<model::Purl> purl(const model::File& /*file*/, const util::Url& url) {
    const auto package = PackageUrl::parse(url);
    if (!package) {
        return std::nullopt;
    }
    return model::Purl{"conda",
                       {},
                       package->name,
                       package->version,
                       {{"build", package->build},
                        {"channel", std::string(UrlPath(url).from_end(2))},
                        {"subdir", package->subdir},
                        {"type", package->type}}};
}

/// A shard of an index is named by its SHA-256.
bool is_shard(const util::Url& url) {
    std::string_view path = url.path;
    return util::consume_suffix(path, ".msgpack.zst") && util::is_lower_hex(cut_at_last(path, '/').after, 64);
}

constexpr std::array k_locks = {
    LockFormat{.usual_names = "pixi.lock",
               .other_names = "*pixi*.lock",
               .covers = "conda python",
               .resolve = resolve_pixi_lock,
               .may_read = pypi::lock_may_read},
    LockFormat{.usual_names = "conda-lock.yml conda-lock.yaml",
               .covers = "conda python",
               .resolve = resolve_conda_lock,
               .may_read = pypi::lock_may_read},
    LockFormat{.usual_names = "conda-*.lock spec*.txt explicit*.txt requirements.txt",
               .other_names = "*.txt *.lock",
               .has_text = is_package_list,
               .covers = "conda",
               .resolve = resolve_package_list},
    LockFormat{.usual_names = "environment.yml environment.yaml",
               .other_names = "*.yml *.yaml",
               .covers = "conda",
               .rank = LockFormat::Rank::requirements,
               .resolve = resolve_environment_file},
};

} // namespace
} // namespace conda

extern constinit const Ecosystem k_conda = {
    .name = conda::k_name,
    .title = "conda",
    .entry = {conda::CondaSpec::k_table, conda::CondaSpec::k_keys, conda::CondaSpec::read},
    .resolve = conda::resolve,
    .locks = conda::k_locks,
    .immutable_globs = {"*.conda", "*/noarch/*.tar.bz2", "*/linux-*/*.tar.bz2", "*/win-*/*.tar.bz2",
                        "*/osx-*/*.tar.bz2"},
    .index_globs = {"*repodata.json*", "*/repodata.jlap", "*/repodata_*", "*/channeldata.json",
                    "*/notices.json"},
    .is_immutable = conda::is_shard,
    // Conda and mamba fall back to repodata.json.
    .probe_globs = {"*/repodata.json.*", "*/repodata.jlap", "*/repodata_shards.msgpack.zst",
                    "*/current_repodata.json*", "*/notices.json"},
    .identify = conda::identify,
    .purl = conda::purl,
    .index_path = "/SUBDIR/repodata.json",
    .answer = conda::answer,
};

} // namespace mirror::ecosystems
