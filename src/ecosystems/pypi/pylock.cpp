#include "catalog.hpp"
#include "locks.hpp"
#include "mirror/ecosystems/pypi/version.hpp"
#include "mirror/util/toml.hpp"

// The lock file of PEP 751.

namespace mirror::ecosystems::pypi {
namespace {

/// Those of its hashes that mirror can compute. Throws if it has only others.
util::Digests read_hashes(const util::TomlTable& file) {
    const auto hashes = file.nested({"hashes"});
    util::Digests pins;
    for (const auto& algorithm : hashes.keys()) {
        if (util::digest_length(algorithm) != 0 || (pins.empty() && algorithm == hashes.keys().back())) {
            pins.merge(parse_pin(algorithm + ':' + hashes.string(algorithm), file.where()));
        }
    }
    return pins;
}

/// Returns nothing if the package has files on this machine, which travel with the project.
std::optional<std::vector<PinnedFile>> listed_files(const util::TomlTable& package,
                                                    const model::Entry& entry) {
    auto listed = package.tables("wheels");
    if (const auto source = package.table("sdist")) {
        listed.push_back(*source);
    }
    const auto index = util::Url::parse_http(package.string("index"));
    std::vector<PinnedFile> files;
    for (const auto& item : listed) {
        if (!item.has("url") || item.string("url").starts_with("file:")) {
            return std::nullopt;
        }
        auto file = file_at(entry, parse_download_url(item.string("url"), item.where()), read_hashes(item),
                            item.string("name"));
        if (file.package) {
            file.where = item.where();
            file.size = util::parse_number(item.scalar("size")).value_or(0);
            file.package =
                make_package(file.package->filename, {{k_upload_time, item.scalar("upload-time")}});
            file.package->source = index ? source_of(*index) : "";
            files.push_back(std::move(file));
        }
    }
    return files;
}

void add_pylock_package(Resolver& resolver, const Scope& scope, const util::TomlTable& package,
                        const LockFile& lock) {
    if (const auto vcs = package.table("vcs"); vcs && vcs->has("url")) {
        if (vcs->string("type") != "git") {
            throw vcs->error("type", "only git repositories can be packed", "Use `mirror record`.");
        }
        resolver.add_location(
            scope, git_location(vcs->string("url"), vcs->string("commit-id"), vcs->string("subdirectory")),
            {});
    } else if (const auto archive = package.table("archive")) {
        resolver.add_location(scope,
                              archive_location(archive->string(archive->has("url") ? "url" : "path"),
                                               read_hashes(*archive), archive->string("subdirectory")),
                              lock.folder());
    } else if (const auto folder = vcs ? vcs : package.table("directory")) {
        resolver.add_location(scope,
                              archive_location(folder->string("path"), {}, folder->string("subdirectory")),
                              lock.folder());
    } else if (const auto files = listed_files(package, scope.entry)) {
        resolver.add(scope, *files);
    }
}

} // namespace

std::vector<PinnedFile> resolve_pylock(const LockFile& lock, PackContext& context) {
    const auto whole = util::parse_toml(lock.text, lock.name());
    const util::TomlTable top(whole, lock.name());
    if (const auto version = top.scalar("lock-version"); !version.starts_with("1.")) {
        throw LockFile::unknown_version(top.where("lock-version"), version, "version 1", "uv or pip");
    }
    Resolver resolver(context, lock.copy);
    for (const auto& targets : targets_of(lock, pythons_of(lock, context), Unnamed::each_allowed, context,
                                          top.string("requires-python"))) {
        for (const auto& package : top.tables("packages")) {
            Scope scope = {lock.entry_at(package.where()),
                           {},
                           targets_with(targets, package.string("marker"), package.where())};
            std::erase_if(scope.targets, [&](const Target& target) {
                return target.is_guess && !allows_python(package.string("requires-python"), target.python);
            });
            if (!scope.targets.empty()) {
                context.attempt(scope.entry, package.string("name"),
                                [&] { add_pylock_package(resolver, scope, package, lock); });
            }
        }
    }
    return resolver.finish();
}

} // namespace mirror::ecosystems::pypi
