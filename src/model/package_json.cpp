#include "mirror/model/package_json.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::model {

namespace {

constexpr const char* k_requires_python = "requires_python";

/// The released form has no version, but every file name in it does: NAME-VERSION-TAGS.whl, or
/// NAME-VERSION.tar.gz and its kin. Empty for any other name.
std::string version_in_released_name(std::string_view filename) {
    if (util::consume_suffix(filename, ".whl")) {
        return std::string(util::cut(util::cut(filename, "-").after, "-").before);
    }
    filename = filename.substr(0, filename.rfind('.'));
    util::consume_suffix(filename, ".tar");
    std::string_view version;
    for (auto rest = util::cut(filename, "-"); rest.found; rest = util::cut(rest.after, "-")) {
        version = !rest.after.empty() && util::is_digit(rest.after[0]) ? rest.after : version;
    }
    return std::string(version);
}

Package read_released_form(const util::JsonFields& fields) {
    const auto filename = fields.string("filename");
    Package package = {k_first_ecosystem, fields.string("project"), version_in_released_name(filename),
                       filename};
    if (const auto required = fields.string(k_requires_python); !required.empty()) {
        package.attributes[k_requires_python] = required;
    }
    return package;
}

Package read_general_form(const util::JsonFields& fields) {
    Package package = {fields.string("ecosystem"), fields.string("name"), fields.string("version"),
                       fields.string("filename"), fields.string_map("attributes")};
    if (package.ecosystem.empty() || !util::is_word(package.ecosystem, "") ||
        package.ecosystem == k_first_ecosystem) {
        throw util::Error(fmt::format("\"{}\" is not a valid ecosystem", util::printable(package.ecosystem)));
    }
    return package;
}

} // namespace

void write_package(util::json::object& object, const Package& package) {
    if (package.ecosystem == k_first_ecosystem) {
        auto attributes = package.attributes;
        object["python"] = util::json::object{{"project", package.name},
                                              {"filename", package.filename},
                                              {k_requires_python, attributes[k_requires_python]}};
    } else {
        object["package"] = util::json::object{{"ecosystem", package.ecosystem},
                                               {"name", package.name},
                                               {"version", package.version},
                                               {"filename", package.filename},
                                               {"attributes", util::to_json(package.attributes)}};
    }
}

std::optional<Package> read_package(const util::JsonFields& fields) {
    if (!fields.has("python") && !fields.has("package")) {
        return std::nullopt;
    }
    auto package = fields.has("python") ? read_released_form(fields.object("python"))
                                        : read_general_form(fields.object("package"));
    const auto& name = package.filename;
    if (name.empty() || !util::is_alnum(name[0]) || !util::is_word(name, "-_.+!~")) {
        throw util::Error(fmt::format("\"{}\" is not a valid package file name", util::printable(name)));
    }
    return package;
}

} // namespace mirror::model
