#include "mirror/scan/report_json.hpp"

#include "mirror/ecosystems/pypi/entry.hpp"
#include "vectors.hpp"

namespace mirror::scan {
namespace {

namespace json = util::json;

json::object entry_json(const model::Entry& entry) {
    return {{"where", entry.where},
            {"optional", entry.optional},
            {"group", entry.group},
            {"platforms", util::to_json(entry.platforms)}};
}

template <typename Entry>
json::object located_json(const Entry& entry) {
    const auto urls = mapped(entry.urls, [](const auto& url) { return url.str(); });
    auto object = entry_json(entry);
    object["url"] = urls[0];
    object["mirrors"] = util::to_json(tail(urls, 1));
    return object;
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
        packages.emplace_back(entry_json(entry)).as_object()["requirements"] =
            util::to_json(mapped(ecosystems::pypi::PipSpec::of(entry).requirements, without_hashes));
    }
    json::array locks;
    for (const auto& lock : report.locks) {
        locks.emplace_back(entry_json(lock)).as_object()["path"] = lock.path;
    }
    json::array unresolved;
    for (const auto& item : report.unresolved) {
        unresolved.push_back(json::object{{"where", item.where}, {"what", item.what}});
    }
    return {{"git", repositories},
            {"file", files},
            {"pip", packages},
            {"lock", locks},
            {"unresolved", unresolved}};
}

} // namespace mirror::scan
