#include "mirror/ecosystems/pypi/entry.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/pypi/distribution.hpp"
#include "mirror/model/manifest_toml.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::pypi {

std::shared_ptr<const model::PackageSpec> PipSpec::read(const util::TomlTable& table) {
    PipSpec spec;
    spec.requirements = table.strings("requirements");
    spec.python = table.strings("python");
    spec.resolve = table.flag("resolve", true);
    if (table.has("index")) {
        spec.index = model::to_http_url(table, "index", table.string("index"));
    }
    if (spec.requirements.empty()) {
        throw table.error("requirements", "this entry has no requirements", "Add requirements = [\"NAME\"].");
    }
    for (const auto& requirement : spec.requirements) {
        if (requirement.empty() || !util::is_alnum(requirement[0]) || util::contains(requirement, "://")) {
            throw table.error(
                "requirements",
                fmt::format("\"{}\" is not a package name with an optional version",
                            address::redact_text(requirement)),
                "Options, paths and URLs are not requirements here; use \"index\" or a [[file]].");
        }
        if (!spec.resolve && !ExactPin::parse(requirement)) {
            throw table.error("requirements",
                              fmt::format("\"{}\" is not of the form name==version", requirement),
                              "Pin it exactly, or remove resolve = false.");
        }
    }
    for (const auto& version : spec.python) {
        if (const auto parts = util::cut(version, ".");
            !util::parse_number(parts.before) || util::parse_number(parts.after).value_or(100) >= 100) {
            throw table.error("python", fmt::format("\"{}\" is not a Python version", version),
                              "Give the major and minor version only, as in \"3.8\".");
        }
    }
    return std::make_shared<PipSpec>(std::move(spec));
}

std::string PipSpec::to_toml() const {
    return model::toml_line("requirements", requirements) + model::toml_line("python", python) +
           model::toml_line("index", index ? index->str() : "");
}

} // namespace mirror::ecosystems::pypi
