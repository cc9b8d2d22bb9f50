#include "mirror/ecosystems/pypi/entry.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/pypi/resolver.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::pypi {
namespace {

std::vector<util::Url> read_url_list(const util::TomlTable& table, std::string_view key) {
    std::vector<util::Url> urls;
    for (const auto& text : table.strings(key)) {
        urls.push_back(model::to_http_url(table, key, text));
    }
    return urls;
}

std::string url_list_line(std::string_view key, const std::vector<util::Url>& urls) {
    util::Strings texts;
    std::ranges::transform(urls, std::back_inserter(texts), &util::Url::str);
    return model::toml_line(key, texts);
}

util::Strings read_requirement_list(const util::TomlTable& table, std::string_view key) {
    auto texts = table.strings(key);
    for (const auto& text : texts) {
        const auto location = Requirement::parse(text).value_or(Requirement()).location;
        if (text.empty() || (!util::is_alnum(text[0])) ||
            (util::contains(text, "://") && (key != "requirements" || !Location::parse(location).is_git))) {
            throw table.error(key,
                              fmt::format("\"{}\" is not a package name with an optional version",
                                          address::redact_text(text)),
                              "Options, paths and URLs other than git+ are not requirements here; use "
                              "\"index\" or a [[file]].");
        }
    }
    return texts;
}

std::vector<Need> to_needs(const util::Strings& texts, const model::Entry& entry, PackContext& context) {
    std::vector<Need> needs;
    for (const auto& text : texts) {
        context.attempt(entry, address::redact_text(text),
                        [&] { needs.push_back(Need::parse(text, entry.where, {})); });
    }
    return needs;
}

} // namespace

std::shared_ptr<const model::PackageSpec> PipSpec::read(const util::TomlTable& table) {
    PipSpec spec;
    spec.requirements = read_requirement_list(table, "requirements");
    spec.constraints = read_requirement_list(table, "constraints");
    spec.python = read_python_versions(table);
    spec.resolve = table.flag("resolve", true);
    if (table.has("index")) {
        spec.places.index = model::to_http_url(table, "index", table.string("index"));
    }
    spec.places.extra_indexes = read_url_list(table, "extra_indexes");
    spec.places.find_links = read_url_list(table, "find_links");
    if (spec.requirements.empty()) {
        throw table.error("requirements", "this entry has no requirements", "Add requirements = [\"NAME\"].");
    }
    for (const auto& text : spec.requirements) {
        if (!spec.resolve && !Requirement::parse(text).value_or(Requirement()).pinned_version()) {
            throw table.error("requirements", fmt::format("\"{}\" is not of the form name==version", text),
                              "Pin it exactly, or remove resolve = false.");
        }
    }
    return std::make_shared<PipSpec>(std::move(spec));
}

std::string PipSpec::to_toml() const {
    return model::toml_line("requirements", requirements) + model::toml_line("constraints", constraints) +
           model::toml_line("python", python) +
           model::toml_line("index", places.index ? places.index->str() : "") +
           url_list_line("extra_indexes", places.extra_indexes) +
           url_list_line("find_links", places.find_links);
}

std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context) {
    Resolver resolver(context);
    for (const auto& entry : entries) {
        const auto& spec = PipSpec::of(entry);
        Install install = {entry, spec.places};
        install.needs = to_needs(spec.requirements, entry, context);
        install.constraints = to_needs(spec.constraints, entry, context);
        install.has_dependencies = spec.resolve;
        install.prefers_binary = true;
        install.is_listed_in_full = !spec.resolve;
        const auto unnamed = spec.resolve ? Unnamed::packers : Unnamed::every;
        for (auto& targets : targets_of(entry, spec.python, unnamed, context)) {
            install.targets = std::move(targets);
            resolver.add(install);
        }
    }
    return resolver.finish();
}

} // namespace mirror::ecosystems::pypi
