#include "mirror/scan/report_json.hpp"

#include "mirror/ecosystems/pypi/entry.hpp"
#include "vectors.hpp"

namespace mirror::scan {
namespace {

namespace json = util::json;

template <typename Entry>
json::object located_json(const Entry& entry) {
    const auto urls = mapped(entry.urls, [](const auto& url) { return url.str(); });
    return {{"where", entry.where}, {"url", urls[0]}, {"mirrors", util::to_json(tail(urls, 1))}};
}

} // namespace

json::object to_json(const Report& report) {
    json::array repositories;
    for (const auto& entry : report.found.git) {
        repositories.emplace_back(located_json(entry)).as_object()["refs"] = util::to_json(entry.refs);
    }
    json::array files;
    for (const auto& entry : report.found.files) {
        files.emplace_back(located_json(entry)).as_object()["pins"] = util::to_json(entry.pins);
    }
    json::array packages;
    for (const auto& entry : report.found.packages) {
        const auto without_hashes = [](const std::string& text) {
            return std::string(util::cut(text, " --").before);
        };
        packages.push_back(json::object{
            {"where", entry.where},
            {"requirements",
             util::to_json(mapped(ecosystems::pypi::PipSpec::of(entry).requirements, without_hashes))}});
    }
    json::array unresolved;
    for (const auto& item : report.unresolved) {
        unresolved.push_back(json::object{{"where", item.where}, {"what", item.what}});
    }
    return {{"git", repositories}, {"file", files}, {"pip", packages}, {"unresolved", unresolved}};
}

} // namespace mirror::scan
