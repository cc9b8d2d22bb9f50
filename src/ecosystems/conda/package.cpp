#include "package.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/lock_file.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "mirror/util/archive.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::conda {
namespace {

std::optional<std::string> read_index_json(const util::FileSlice& archive) {
    return util::read_member(archive, [](std::string_view name) {
        return name == "info/index.json" || name == "./info/index.json";
    });
}

/// A .conda file is a zip, with its metadata in an archive of its own.
std::optional<std::string> read_inner_index_json(const util::FileSlice& zip) {
    const auto inner =
        util::read_member(zip, [](std::string_view name) { return name.starts_with("info-"); });
    return inner ? read_index_json(util::FileSlice::whole(util::File::in_memory(*inner))) : std::nullopt;
}

void set_field(model::Package& package, std::string_view key, const util::json::value& value) {
    package.attributes[util::as_valid_utf8(key)] = util::as_valid_utf8(util::compact_json(value));
}

} // namespace

std::optional<PackageUrl> PackageUrl::parse(const util::Url& url) {
    const UrlPath path(url);
    auto stem = path.from_end(0);
    const std::string type = util::consume_suffix(stem, ".conda")     ? "conda"
                             : util::consume_suffix(stem, ".tar.bz2") ? "tar.bz2"
                                                                      : "";
    const auto build = cut_at_last(stem, '-');
    const auto version = cut_at_last(build.before, '-');
    if (type.empty() || !version.found || !is_subdir(path.from_end(1))) {
        return std::nullopt;
    }
    return PackageUrl{std::string(path.from_end(1)), std::string(version.before), std::string(version.after),
                      std::string(build.after), type};
}

bool is_subdir(std::string_view name) {
    const auto system = util::cut(name, "-");
    return name == "noarch" ||
           (util::has({"linux", "osx", "win"}, system.before) && util::is_word(system.after, "_"));
}

std::string subdir_of(std::string_view platform) {
    return util::replace_all(util::replace_all(platform, "x86_64", "64"), "windows", "win");
}

std::optional<model::Package> make_package(const util::Url& url, const util::json::object& record) {
    const auto parts = PackageUrl::parse(url);
    if (!parts) {
        return std::nullopt;
    }
    model::Package package = {k_name, parts->subdir + '/' + parts->name, parts->version, url.filename()};
    for (const auto& field : record) {
        if (!field.value().is_null()) {
            set_field(package, field.key(), field.value());
        }
    }
    auto folder = address::masked(url);
    folder.path = path_before(folder.path, "/");
    folder.query.clear();
    package.source = folder.str();
    return package;
}

void apply_patches(model::Package& package, const util::json::object& record) {
    // A patch may remove these, and a solver's report may leave out the empty ones.
    set_field(package, "depends", util::json::array());
    set_field(package, "constrains", util::json::array());
    set_field(package, "track_features", "");
    for (const auto* key :
         {"depends", "constrains", "track_features", "features", "license", "license_family", "md5"}) {
        if (const auto* value = record.if_contains(key); value != nullptr && !value->is_null()) {
            set_field(package, key, *value);
        }
    }
}

util::json::object record_of(const model::Package& package) {
    util::json::object record;
    for (const auto& [key, text] : package.attributes) {
        if (text != "\"\"") {
            record[key] = util::parse_json_object(fmt::format("{{\"value\":{}}}", text)).at("value");
        }
    }
    return record;
}

std::optional<model::Package> identify(const util::Url& url, const util::FileSlice& content) {
    const auto parts = PackageUrl::parse(url);
    const auto text = !parts                   ? std::nullopt
                      : parts->type == "conda" ? read_inner_index_json(content)
                                               : read_index_json(content);
    constexpr std::size_t k_largest_record = 256UL << 10U;
    try {
        return text && text->size() <= k_largest_record ? make_package(url, util::parse_json_object(*text))
                                                        : std::nullopt;
    } catch (const util::Error&) {
        return std::nullopt;
    }
}

PinnedFile pin_package(const model::Entry& entry, std::string_view url, const std::string& sha256,
                       const std::string& md5) {
    PinnedFile file = {{entry, {parse_download_url(url, entry.where)}, {}, {}}};
    file.package = make_package(file.urls[0]);
    if (!file.package && !file.urls[0].path.ends_with(".conda") && !file.urls[0].path.ends_with(".tar.bz2")) {
        throw util::Error(
            fmt::format("{}: {} is not a conda package", entry.where, address::redacted(file.urls[0])),
            "Its name must end in .conda or .tar.bz2.");
    }
    file.pins = parse_pin(sha256.empty() ? "" : "sha256:" + sha256, entry.where);
    file.pins.merge(parse_pin(md5.empty() ? "" : "md5:" + md5, entry.where));
    if (file.package && !md5.empty()) {
        set_field(*file.package, "md5", util::json::string(file.pins.at("md5")));
    }
    return file;
}

} // namespace mirror::ecosystems::conda
