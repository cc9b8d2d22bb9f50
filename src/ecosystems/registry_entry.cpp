#include "mirror/ecosystems/registry_entry.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems {
namespace {

constexpr const char* k_any_version = "*";

/// NAME or @SCOPE/NAME. A client would take anything else for a path or a repository.
bool is_package_name(std::string_view name) {
    const auto is_part = [](std::string_view part) { return util::is_word(part, "-_.~") && part[0] != '.'; };
    const bool has_scope = util::consume_prefix(name, "@");
    const auto parts = util::cut(name, "/");
    return is_part(parts.before) && has_scope == parts.found && (!has_scope || is_part(parts.after));
}

LockFile write_lock(const Locker& locker, RegistrySpec spec, const model::Entry& entry,
                    const util::Path& folder, PackContext& context) {
    const auto original = spec.registry;
    if (original) {
        spec.registry = context.rewritten(*original, entry.access);
    }
    const auto command = locker.prepare(spec, entry, folder, context);
    if (!command.environment.find_program(spec.ecosystem)) {
        throw util::Error(fmt::format("{} is not on PATH", spec.ecosystem),
                          fmt::format("Install it, or pack a {}, which needs no solver.", locker.lock_name));
    }
    const util::Activity activity(context.progress, spec.ecosystem + ", resolving");
    const auto outcome = util::run(command, {.stop = context.jobs.stop_token()});
    if (outcome.status != 0) {
        throw util::Error(
            fmt::format("{} failed: {}", spec.ecosystem, address::redact_text(util::trim(outcome.errors))),
            "Check the names, the versions and the registry.");
    }
    auto text = read_project_file(folder / locker.lock_name);
    if (original) {
        text = util::replace_all(text, spec.registry.value().str(), original->str());
    }
    // Messages name the entry, since the user never sees this file.
    return {entry, folder / locker.lock_name, std::move(text), {}, entry.where};
}

} // namespace

std::shared_ptr<const model::PackageSpec> RegistrySpec::read(std::string_view ecosystem,
                                                             const util::TomlTable& table) {
    auto spec = std::make_shared<RegistrySpec>();
    spec->ecosystem = ecosystem;
    for (const auto& text : table.strings("packages")) {
        const auto at = text.find('@', 1);
        const auto name = text.substr(0, at);
        const auto range = at == std::string::npos ? k_any_version : text.substr(at + 1);
        if (!is_package_name(name) || !util::is_word(range, " -+.*^~<>=|,") || range[0] == '.') {
            throw table.error("packages",
                              fmt::format("\"{}\" is not a package's name with an optional version",
                                          address::redact_text(text)),
                              "Give one in each string, as NAME or NAME@RANGE.");
        }
        if (!spec->packages.emplace(name, range).second) {
            throw table.error("packages", fmt::format("{} is listed twice", name),
                              "Give each version an entry of its own.");
        }
    }
    if (spec->packages.empty()) {
        throw table.error("packages", "this entry has no packages", "Add packages = [\"NAME\"].");
    }
    if (table.has("registry")) {
        auto& url = spec->registry.emplace(model::to_http_url(table, "registry", table.string("registry")));
        url.path += url.path.ends_with('/') ? "" : "/";
    }
    return spec;
}

std::shared_ptr<const model::PackageSpec> RegistrySpec::for_miss(const model::Miss& miss,
                                                                 std::string_view page) {
    auto url = util::Url::parse_http(miss.url).value();
    url.path = util::percent_decode(url.path);
    if (!is_package_name(miss.detail) || !util::is_word(url.path, "/-_.~+@") ||
        !url.path.ends_with(fmt::format("/{}", page))) {
        return nullptr;
    }
    url.path.resize(url.path.size() - page.size());
    url.query.clear();
    url.user_info.clear();
    auto spec = std::make_shared<RegistrySpec>();
    spec->ecosystem = miss.ecosystem;
    spec->packages = {{miss.detail, k_any_version}};
    spec->registry = std::move(url);
    return spec;
}

std::string RegistrySpec::to_toml() const {
    util::Strings texts;
    for (const auto& [name, range] : packages) {
        texts.push_back(range == k_any_version ? name : fmt::format("{}@{}", name, range));
    }
    return model::toml_line("packages", texts) +
           model::toml_line("registry", registry ? registry->str() : "");
}

std::vector<PinnedFile> resolve_by_locking(const Locker& locker,
                                           const std::vector<model::PackageEntry>& entries,
                                           PackContext& context) {
    std::vector<PinnedFile> files;
    for (const auto& entry : entries) {
        const auto& spec = dynamic_cast<const RegistrySpec&>(*entry.spec);
        util::Strings names;
        for (const auto& package : spec.packages) {
            names.push_back(package.first);
        }
        context.attempt(entry, util::join(names, ", "), [&] {
            const util::TempFolder folder(fs::absolute(context.scratch()));
            const auto lock = write_lock(locker, spec, entry, folder.path(), context);
            std::ranges::move(locker.resolve(lock, context), std::back_inserter(files));
        });
    }
    return files;
}

} // namespace mirror::ecosystems
