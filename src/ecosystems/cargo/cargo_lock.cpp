#include "cargo.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::ecosystems::cargo {
namespace {

/// How a lock names the default registry, whichever way cargo reaches it.
constexpr std::string_view k_default_source = "registry+https://github.com/rust-lang/crates.io-index";
constexpr const char* k_default_index = "sparse+https://index.crates.io/";

/// "git+URL?branch=NAME#COMMIT". Cargo fetches the branch or the tag, and looks for the commit in what it
/// gets.
model::GitEntry git_source(const model::Entry& entry, std::string_view source) {
    const auto halves = util::cut(source, "#");
    const auto named = util::cut(util::cut(halves.before, "?").after, "=");
    const auto ref = util::percent_decode(named.after);
    return locked_repository(entry, halves.before, std::string(halves.after),
                             named.before == "rev" && !ref.starts_with("refs/") && util::is_hex(ref) ? ""
                                                                                                     : ref);
}

struct LockedCrate {
    model::Entry entry;
    std::string version;
    util::Digests pins;
};

/// Reads a crate's index file, which says where its versions are and what they need.
std::vector<PinnedFile> pin_crates(const util::Url& index, const std::string& config, const std::string& name,
                                   const std::vector<LockedCrate>& crates, PackContext& context) {
    auto url = index;
    url.path += index_file_of(name);
    const auto access = crates.front().entry.access;
    const auto page = context.read_page(context.rewritten(url, access), "text/plain", access);
    const auto lines = parse_index_file(page.text);
    std::vector<PinnedFile> files;
    for (const auto& crate : crates) {
        const auto line = std::ranges::find(lines, crate.version, &IndexLine::version);
        if (line == lines.end()) {
            throw util::Error(fmt::format("{} lists no version {}", address::redacted(url), crate.version),
                              "Check cargo's source replacement, or lock again.");
        }
        const auto pins =
            crate.pins.empty() ? parse_pin("sha256:" + line->sha256, crate.entry.where) : crate.pins;
        auto& file = files.emplace_back(PinnedFile{
            {crate.entry, {parse_download_url(line->download_url(config), crate.entry.where)}, pins, {}}});
        file.package = make_package(name, crate.version);
        file.package->attributes[k_record] = line->text;
        file.package->source = address::masked(index).str();
        file.credentials = page.credentials;
    }
    return files;
}

using CratesByName = std::map<std::string, std::vector<LockedCrate>>;

std::vector<PinnedFile> pin_registry(std::string_view source, const CratesByName& by_name,
                                     PackContext& context) {
    const auto& entry = by_name.begin()->second.front().entry;
    if (!util::consume_prefix(source, "sparse+")) {
        throw util::Error(fmt::format("{}: the registry {} has its index in git", entry.where,
                                      address::redact_text(source)),
                          "Use its sparse index, or `mirror record`.");
    }
    auto index = parse_download_url(source, entry.where);
    index.path += index.path.ends_with('/') ? "" : "/";
    std::vector<PinnedFile> files = {{{entry, {index.resolve("config.json").value()}, {}, {}}}};
    std::string config;
    try {
        constexpr std::uint64_t k_largest_config = 64UL << 10U;
        context.fetch(files.front())
            .copy_to([&](std::string_view bytes) { config += bytes; }, k_largest_config);
    } catch (const util::Error& error) {
        throw error.about(address::redacted(files.front().urls[0]));
    }
    const std::vector<CratesByName::value_type> crates(by_name.begin(), by_name.end());
    std::vector<std::vector<PinnedFile>> found(crates.size());
    context.jobs.for_each(
        crates.size(),
        [&](std::size_t i) {
            context.attempt(crates[i].second.front().entry, crates[i].first, [&] {
                found[i] = pin_crates(index, config, crates[i].first, crates[i].second, context);
            });
        },
        util::Jobs::Weight::light);
    for (auto& list : found) {
        std::ranges::move(list, std::back_inserter(files));
    }
    return files;
}

} // namespace

std::string default_index_for(const model::Entry& entry, const util::Path& project) {
    if (entry.is_anonymous()) {
        return k_default_index;
    }
    std::vector<util::Path> folders;
    // The folders around a scanned lock's copy are not the project's.
    for (auto folder = fs::absolute(project / "Cargo.toml").lexically_normal();
         entry.access == model::Access::user && folder.has_relative_path();) {
        folder = folder.parent_path();
        folders.push_back(folder / ".cargo");
    }
    const auto user = util::Environment::current();
    folders.emplace_back(user.get("CARGO_HOME").empty() ? user.get("HOME") + "/.cargo"
                                                        : user.get("CARGO_HOME"));
    std::map<std::string, std::string> replacements;
    std::map<std::string, std::string> indexes;
    for (const auto& folder : folders) { // The nearest wins.
        const auto file = folder / (fs::exists(folder / "config") ? "config" : "config.toml");
        const auto whole = util::parse_toml(util::try_read_file(file).value_or(""), file);
        for (const auto* kind : {"source", "registries"}) {
            const auto sources = util::TomlTable(whole, file).nested({kind});
            for (const auto& name : sources.keys()) {
                const auto source = sources.nested({name});
                if (source.has("replace-with")) {
                    replacements.emplace(name, source.string("replace-with"));
                } else if (source.has("registry") || source.has("index")) {
                    indexes.emplace(name, source.string(source.has("index") ? "index" : "registry"));
                }
            }
        }
    }
    std::string name = "crates-io";
    while (const auto replacement = replacements.extract(name)) {
        name = replacement.mapped();
    }
    return indexes[name].starts_with("sparse+") ? indexes[name] : k_default_index;
}

std::vector<PinnedFile> resolve_cargo_lock(const LockFile& lock, PackContext& context) {
    const auto whole = util::parse_toml(lock.text, lock.name());
    const util::TomlTable top(whole, lock.name());
    // Versions 1 and 2 do not say which they are.
    if (const auto version = top.scalar("version");
        top.has("version") ? version != "3" && version != "4" : !top.has("package")) {
        throw LockFile::unknown_version(top.where("version"), version, "versions up to 4", "cargo");
    }
    std::map<std::string, CratesByName> registries;
    std::set<std::string> repositories;
    for (const auto& package : top.tables("package")) {
        const auto entry = lock.entry_at(package.where());
        const auto name = package.string("name");
        const auto version = package.string("version");
        const auto source = package.string("source");
        if (!util::is_word(name, "-_")) {
            throw package.error("name", fmt::format("\"{}\" is not a crate's name", name), "Lock again.");
        }
        if (source.starts_with("git+") && repositories.insert(source).second) {
            context.add_repository(git_source(entry, source), {});
        } else if (!source.empty() && !source.starts_with("git+")) {
            const auto checksum =
                package.has("checksum")
                    ? package.string("checksum")
                    : top.nested({"metadata"})
                          .string(fmt::format("checksum {} {} ({})", name, version, source));
            registries[source][name].push_back(
                {entry, version, parse_pin(checksum.empty() ? "" : "sha256:" + checksum, entry.where)});
        }
    }
    std::vector<PinnedFile> files;
    for (const auto& [source, crates] : registries) {
        const bool is_default = source == k_default_source;
        const auto index = is_default ? default_index_for(lock, lock.folder()) : source;
        if (const auto url = util::Url::parse_http(util::cut(index, "+").after); url && is_default) {
            context.allow_site(*url);
        }
        util::append(files, pin_registry(index, crates, context));
    }
    return files;
}

} // namespace mirror::ecosystems::cargo
