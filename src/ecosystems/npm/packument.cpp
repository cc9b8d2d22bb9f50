#include "mirror/ecosystems/url_path.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/json.hpp"
#include "npm.hpp"

#include <fmt/core.h>

// Answers as a registry, with packuments that list the held tarballs.

namespace mirror::ecosystems::npm {
namespace {

namespace json = util::json;

/// An attribute: what upstream's packument says of the version, in JSON.
constexpr const char* k_record = "record";

/// One package on one registry.
class Packument {
public:
    /// `root` is the registry's path.
    Packument(const IndexRequest& request, const std::string& root, std::string name)
        : m_request(request), m_name(std::move(name)), m_registry(request.with_path(root)) {
        FilesByName linked;
        for (const auto* slash : {"/", "%2F"}) {
            if (*slash == '/' || util::contains(m_name, "/")) {
                for (const auto& page :
                     request.held.at(request.with_path(root + util::replace_all(m_name, "/", slash)))) {
                    request.held.try_reading_text(
                        page, [&](std::string_view text) { read_upstream(text, linked); });
                }
            }
        }
        files =
            offered_files(request, m_registry, request.held.packages(model::Package::key_of(k_name, m_name)),
                          std::move(linked));
    }

    IndexPage render() {
        json::object versions;
        std::string latest;
        for (const auto& [filename, file] : files) {
            const auto& version = file.package.value().version;
            if (auto record = record_of(file)) {
                versions[version] = std::move(*record);
                latest = latest.empty() || is_semver_before(latest, version) ? version : latest;
            }
        }
        util::Strings held_series;
        for (const auto& version : versions) {
            held_series.push_back(semver_series(version.key()));
        }
        std::erase_if(m_tags, [&](const auto& tag) { return !versions.contains(tag.second); });
        m_tags.emplace("latest", latest);
        // Npm resolves what it then does not download, as with --omit=dev. So the series of which nothing is
        // held must stay. It avoids a deprecated version if it can.
        for (auto& other : m_others) {
            if (!util::has(held_series, semver_series(other.key()))) {
                other.value().as_object()["deprecated"] = "not in this mirror";
                versions[other.key()] = std::move(other.value());
            }
        }
        return {"application/json", util::compact_json(json::object{{"name", m_name},
                                                                    {"dist-tags", util::to_json(m_tags)},
                                                                    {"versions", std::move(versions)},
                                                                    {"time", m_times}})};
    }

    FilesByName files;

private:
    void read_upstream(std::string_view text, FilesByName& linked) {
        const auto page = util::parse_json_object(text);
        const util::JsonFields fields(page);
        const auto versions = fields.object("versions");
        for (const auto& version : versions.names()) {
            const auto url = versions.object(version).object("dist").string("tarball");
            const model::Package package = {
                k_name, m_name, version,
                fmt::format("{}-{}.tgz", m_name.substr(m_name.rfind('/') + 1), version)};
            if (auto file = linked_file(m_request.held, url, package)) {
                file->package->attributes[k_record] = util::compact_json(page.at("versions").at(version));
                linked.insert_or_assign(package.filename, std::move(*file));
                if (fields.has("time") && fields.object("time").has_string(version)) {
                    m_times[version] = fields.object("time").string(version);
                }
            } else {
                m_others[version] = page.at("versions").at(version);
            }
        }
        for (auto& [tag, version] : fields.string_map("dist-tags")) {
            m_tags[tag] = std::move(version);
        }
    }

    std::optional<json::object> record_of(const HeldFile& file) const {
        const auto& package = file.package.value();
        const auto content = m_request.held.open(file);
        const auto text = package.attributes.contains(k_record) ? package.attributes.at(k_record)
                          : content                             ? read_package_json(*content).value_or("")
                                                                : "";
        json::object record;
        try {
            record = util::parse_json_object(util::decode_text(text));
        } catch (const util::Error&) {
            return std::nullopt;
        }
        if (!content) {
            return std::nullopt;
        }
        auto url = m_registry;
        url.path += fmt::format("{}/-/{}", m_name, package.filename);
        const auto digests = util::digest_file(*content, {{"sha1", ""}, {"sha512", ""}}).whole;
        record["version"] = package.version;
        // Npm takes a bare path for a file of its own.
        const auto site = m_request.is_fetch ? daemon_of(m_request.headers) : "";
        record["dist"] = {{"tarball", site + m_request.link(url, file)},
                          {"shasum", digests.at("sha1")},
                          {"integrity", "sha512-" + util::to_base64(util::from_hex(digests.at("sha512")))}};
        return record;
    }

    const IndexRequest& m_request;
    std::string m_name;
    util::Url m_registry;
    std::map<std::string, std::string> m_tags;
    json::object m_times;
    /// What upstream says of the versions that are not held.
    json::object m_others;
};

} // namespace

std::optional<Answer> answer(const IndexRequest& request) {
    if (const auto package = package_at(request.url)) {
        const Packument packument(request, util::Url::parse(package->source).value().path, package->name);
        return file_named(request, packument.files, package->filename);
    }
    if (!is_packument(request.url, request.headers)) {
        return std::nullopt;
    }
    const auto path = util::percent_decode(request.url.path);
    const auto last = cut_at_last(path, '/');
    const auto scope = cut_at_last(last.before, '/');
    const auto root = std::string(scope.after.starts_with('@') ? scope.before : last.before) + '/';
    const auto name = path.substr(root.size());
    if (!util::is_word(name, "@/-_.~") || !util::is_word(root, "/-_.~+@")) {
        return std::nullopt;
    }
    Packument packument(request, root, name);
    return packument.files.empty() ? Answer(MissingPackage{name}) : packument.render();
}

std::optional<std::string> relink_packument(std::string_view text, const FetchedPage& page) {
    json::value packument = util::parse_json_object(text);
    const auto site = daemon_of(page.request);
    bool is_changed = false;
    const auto relink = [&](json::value& version) {
        json::error_code absent;
        auto* tarball = version.find_pointer("/dist/tarball", absent);
        if (const auto path = tarball != nullptr && tarball->is_string()
                                  ? page.path_for(tarball->get_string())
                                  : std::nullopt) {
            *tarball = site + *path;
            is_changed = true;
        }
    };
    relink(packument); // The page of one version is its record.
    if (auto* versions = packument.get_object().if_contains("versions");
        versions != nullptr && versions->is_object()) {
        for (auto& version : versions->get_object()) {
            relink(version.value());
        }
    }
    return is_changed ? std::optional(util::compact_json(packument)) : std::nullopt;
}

} // namespace mirror::ecosystems::npm
