#include "index.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/pypi/distribution.hpp"
#include "mirror/ecosystems/pypi/simple_page.hpp"
#include "mirror/ecosystems/pypi/version.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "mirror/net/policy/content.hpp"
#include "mirror/util/json.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::ecosystems::pypi {
namespace {

std::vector<HeldFile> files_of_project(HeldFiles& held, const std::string& project) {
    return held.packages(model::Package::key_of(k_name, project));
}

/// What upstream's copies of a page link to.
struct PageLinks {
    FilesByName held;
    /// Some link is to another project, as on a page for --find-links.
    bool is_flat = false;
};

PageLinks read_held_pages(HeldFiles& held, const util::Url& url, const std::string& project) {
    PageLinks result;
    std::set<std::string> projects;
    std::set<std::string> filenames;
    for (const auto& page : held.at(url)) {
        std::vector<ListedFile> links;
        held.try_reading_text(page, [&](std::string_view text) {
            links = read_index(text, util::Url::parse(page.url).value());
        });
        for (const auto& link : links) {
            result.is_flat |= link.package.name != project;
            if (projects.insert(link.package.name).second) {
                for (const auto& file : files_of_project(held, link.package.name)) {
                    filenames.insert(file.package.value().filename);
                }
            }
            if (!filenames.contains(link.package.filename)) {
                continue;
            }
            if (auto file = linked_file(held, link.url, link.package, link.sha256)) {
                file->url = link.url;
                result.held.insert_or_assign(link.package.filename, std::move(*file));
            }
        }
    }
    return result;
}

/// One project's page on one index.
class ProjectIndex {
public:
    /// `page` ends with the project's name, as the client spelled it, and a slash.
    ProjectIndex(const IndexRequest& request, const std::string& page)
        : m_request(request), m_page(request.with_path(page)),
          m_project(normalize_project(UrlPath(m_page).from_end(0))) {
        const auto packages = files_of_project(request.held, m_project);
        auto links = read_held_pages(request.held, m_page, m_project);
        const auto index = index_of(m_page);
        for (const auto& link : links.held) {
            m_linked.insert(link.second.url);
        }
        is_flat = links.is_flat;
        has_own = !links.held.empty() || std::ranges::any_of(packages, [&](const HeldFile& file) {
            return is_from_index(file, index, request);
        });
        files = offered_files(request, index, packages, std::move(links.held));
    }

    /// The index's own files keep upstream's URLs, which a client may write into a lock. Other links stay on
    /// the requested host, since the client already trusts it and routes it here.
    std::string link_to(const HeldFile& file) const {
        const auto& package = file.package.value();
        auto url = util::Url::parse(file.url).value();
        // A client takes the file's name from the link, and appends ".metadata" to it.
        const bool is_usable =
            url.filename() == package.filename && url.query.empty() && !address::has_secrets(url);
        if (package.name == m_project && (!is_usable || m_request.is_fetch || !is_own(file))) {
            url = m_page;
            url.path += util::percent_encode(package.filename);
        }
        return m_request.link(url, file);
    }

    const std::string& project() const { return m_project; }

    FilesByName files;
    bool has_own = false;
    bool is_flat = false;

private:
    bool is_own(const HeldFile& file) const {
        return m_linked.contains(file.url) || is_from_index(file, index_of(m_page), m_request);
    }

    /// The held URLs that upstream's copies of the page link to.
    std::set<std::string> m_linked;
    const IndexRequest& m_request;
    util::Url m_page;
    std::string m_project;
};

IndexPage to_page(const IndexRequest& request, const std::string& title, const FilesByName& files,
                  const std::function<std::string(const HeldFile&)>& link_to) {
    std::vector<Link> links;
    links.reserve(files.size());
    for (const auto& [filename, file] : files) {
        links.push_back(
            {filename, link_to(file), {{"sha256", file.sha256}}, file.package->attributes, {}, file.size});
    }
    const auto type = negotiate_page_type(request.headers.get("Accept"));
    return {std::string(type), render_page(type, title, links)};
}

std::optional<std::string> metadata_of(HeldFiles& held, const std::string& filename, const HeldFile& file) {
    const auto content = held.open(file);
    return content ? read_metadata(filename, *content) : std::nullopt;
}

/// PROJECT/FILENAME, on the index that gave that link.
std::optional<Answer> answer_for_file(const IndexRequest& request) {
    const auto filename = request.url.filename();
    const auto name = Filename::parse(filename);
    if (!name || normalize_project(UrlPath(request.url).from_end(1)) != name->project) {
        return std::nullopt;
    }
    const ProjectIndex index(request, path_before(request.url.path, "/"));
    return file_named(request, index.files, filename);
}

/// PEP 658: a wheel's METADATA is at its URL and ".metadata".
std::optional<Answer> answer_for_metadata(const IndexRequest& request) {
    auto url = request.url;
    url.path = cut_at_last(url.path, '.').before;
    auto wheels = request.held.at(url);
    if (const auto linked = answer_for_file({url, request.headers, request.held, request.is_fetch})) {
        wheels.insert(wheels.begin(), std::get<HeldFile>(*linked));
    }
    auto metadata = wheels.empty() ? std::nullopt : metadata_of(request.held, url.filename(), wheels.back());
    return metadata ? std::optional<Answer>(IndexPage{"application/octet-stream", std::move(*metadata)})
                    : std::nullopt;
}

util::json::value text_or_null(const std::string& text) {
    return text.empty() ? util::json::value() : util::json::value(text);
}

util::json::object api_file(const ProjectIndex& index, const HeldFile& file) {
    auto package = file.package.value();
    const auto yanked = package.attributes[k_yanked];
    return {{"filename", package.filename},
            {"url", index.link_to(file)},
            {"digests", util::json::object{{"sha256", file.sha256}}},
            {"size", file.size},
            {"packagetype", is_wheel(package.filename) ? "bdist_wheel" : "sdist"},
            {"requires_python", text_or_null(package.attributes[k_requires_python])},
            {"upload_time_iso_8601", text_or_null(package.attributes[k_upload_time])},
            {"yanked", !yanked.empty()},
            {"yanked_reason", text_or_null(yanked == k_no_reason ? "" : yanked)}};
}

util::json::object api_info(const IndexRequest& request, const ProjectIndex& index, const HeldFile& file) {
    const auto& package = file.package.value();
    const auto metadata = util::as_valid_utf8(metadata_of(request.held, package.filename, file).value_or(""));
    const auto needs = metadata_fields(metadata, "Requires-Dist");
    auto facts = api_file(index, file);
    return {{"name", package.name},
            {"version", package.version},
            {"summary", metadata_field(metadata, "Summary")},
            // Null makes Poetry look into a source distribution.
            {"requires_dist",
             needs.empty() && !is_wheel(package.filename) ? util::json::value() : util::to_json(needs)},
            {"requires_python", facts["requires_python"]},
            {"yanked", facts["yanked"]},
            {"yanked_reason", facts["yanked_reason"]}};
}

/// What /pypi/PROJECT/json or /pypi/PROJECT/VERSION/json asks for.
struct ApiPath {
    std::string root;
    std::string project;
    std::string version;

    static std::optional<ApiPath> parse(const util::Url& url) {
        if (!url.path.ends_with("/json")) {
            return std::nullopt;
        }
        const UrlPath path(url);
        const bool has_version = path.from_end(3) == "pypi" && is_version(path.from_end(1));
        const auto project = path.from_end(has_version ? 2 : 1);
        const auto version = has_version ? path.from_end(1) : "";
        if ((!has_version && path.from_end(2) != "pypi") || !util::is_word(project, "-_.") ||
            (has_version && !util::is_word(version, "-_.+!"))) {
            return std::nullopt;
        }
        return ApiPath{path_before(url.path, fmt::format("/pypi/{}/", project)), normalize_project(project),
                       std::string(version)};
    }
};

Answer answer_for_api(const IndexRequest& request, const ApiPath& asked) {
    const ProjectIndex index(request, fmt::format("{}simple/{}/", asked.root, asked.project));
    const auto rank = [&](const HeldFile& file) {
        const auto& package = file.package.value();
        return std::tuple(is_same_version(asked.version, package.version, false),
                          !package.attributes.contains(k_yanked), Version::parse(package.version),
                          is_wheel(package.filename));
    };
    const HeldFile* best = nullptr;
    util::json::object releases;
    for (const auto& [filename, file] : index.files) {
        const auto& version = file.package.value().version;
        if (asked.version.empty() || is_same_version(asked.version, version, false)) {
            releases.emplace(version, util::json::array())
                .first->value()
                .as_array()
                .push_back(api_file(index, file));
            best = best == nullptr || rank(file) > rank(*best) ? &file : best;
        }
    }
    if (best == nullptr) {
        return MissingPackage{asked.project + (asked.version.empty() ? "" : "==") + asked.version};
    }
    util::json::object reply = {{"info", api_info(request, index, *best)},
                                {"urls", releases[best->package->version]}};
    if (asked.version.empty()) {
        reply["releases"] = std::move(releases);
    }
    return IndexPage{"application/json", util::compact_json(reply)};
}

std::optional<Answer> answer_for_page(const IndexRequest& request) {
    const auto& path = request.url.path;
    const auto match = match_index(request.url);
    const bool is_simple = match && match->filename.empty();
    const bool is_asked_as_page = is_project_page(request.url, request.headers);
    if (!is_simple && !path.ends_with('/')) {
        auto links = is_asked_as_page ? read_held_pages(request.held, request.url, {}) : PageLinks();
        const auto link_to = [&](const HeldFile& file) {
            return request.link(util::Url::parse(file.url).value(), file);
        };
        return links.is_flat ? std::optional<Answer>(to_page(request, {}, links.held, link_to))
                             : std::nullopt;
    }
    const UrlPath segments(request.url);
    const bool names_project = util::is_word(segments.from_end(0), "-_.");
    if (!is_simple && !is_asked_as_page &&
        (!names_project || files_of_project(request.held, normalize_project(segments.from_end(0))).empty())) {
        return std::nullopt;
    }
    const ProjectIndex index(request, is_simple ? match->page : path);
    if (index.is_flat || (!index.files.empty() && (is_simple || is_asked_as_page || index.has_own))) {
        return to_page(request, index.project(), index.files,
                       [&](const auto& file) { return index.link_to(file); });
    }
    // Without its final slash, it may as well be a file in a folder named "simple".
    return path.ends_with('/') && names_project && (is_simple || is_asked_as_page)
               ? std::optional<Answer>(MissingPackage{index.project()})
               : std::nullopt;
}

} // namespace

bool is_project_page(const util::Url& url, const http::Headers& request) {
    if (!url.path.ends_with('/') && !policy::names_web_page(url)) {
        return false; // Before any header is read, so that one reply for a file serves all clients.
    }
    const auto agent = request.get("User-Agent");
    return (policy::names_web_page(url) && (util::contains(request.get("Accept"), "vnd.pypi.simple") ||
                                            agent.starts_with("uv/") || agent.starts_with("poetry/"))) ||
           agent.starts_with("pip/");
}

std::optional<IndexPath> match_index(const util::Url& url) {
    constexpr std::string_view k_marker = "/simple/";
    const auto path =
        util::replace_all(util::replace_all(url.path, "/+simple/", k_marker), "/%2Bsimple/", k_marker);
    // The last marker that leaves a name after it, since a project may itself be called "simple".
    const auto at = path.size() > k_marker.size() ? path.rfind(k_marker, path.size() - k_marker.size() - 1)
                                                  : std::string::npos;
    if (at == std::string::npos) {
        return std::nullopt;
    }
    const auto rest = util::cut(std::string_view(path).substr(at + k_marker.size()), "/");
    if (!util::is_word(rest.before, "-_.") || util::contains(rest.after, "/")) {
        return std::nullopt;
    }
    const auto page = url.path.substr(0, url.path.size() - rest.after.size()) + (rest.found ? "" : "/");
    return IndexPath{normalize_project(rest.before), util::percent_decode(rest.after), page,
                     page.substr(0, page.size() - rest.before.size() - 1)};
}

util::Url index_of(util::Url page) {
    if (const auto api = ApiPath::parse(page)) {
        page.path = api->root + "simple/";
    } else if (const auto end = page.path.find_last_not_of('/'); end != std::string::npos) {
        page.path.erase(page.path.rfind('/', end) + 1);
    }
    page.query.clear();
    page.user_info.clear();
    return page;
}

std::vector<ListedFile> read_index(std::string_view page, const util::Url& url) {
    std::vector<ListedFile> files;
    for (auto& link : parse_page(page)) {
        if (const auto target = link.target_from(url); target && Filename::parse(link.filename)) {
            files.push_back(
                {make_package(link.filename, link.attributes), link.digests["sha256"], target->str()});
        }
    }
    return files;
}

std::optional<Answer> answer(const IndexRequest& request) {
    if (request.url.path.ends_with(".whl.metadata")) {
        return answer_for_metadata(request);
    }
    if (const auto api = ApiPath::parse(request.url)) {
        return answer_for_api(request, *api);
    }
    auto file = request.url.path.ends_with('/') ? std::nullopt : answer_for_file(request);
    return file ? file : answer_for_page(request);
}

} // namespace mirror::ecosystems::pypi
