#include "mirror/report/difference_report.hpp"

namespace mirror::report {
namespace {

util::json::value id_or_null(const std::string& id) {
    return id.empty() ? util::json::value() : util::json::value(id);
}

util::json::value content_json(const model::File* file) {
    if (file == nullptr) {
        return nullptr;
    }
    return util::json::object{{"sha256", file->sha256}, {"size", file->size}, {"status", file->status}};
}

util::json::object change_json(const FileChange& change) {
    util::json::object object = {
        {"url", change.urls.at(0)},
        {"kind", "file"},
        {"mirrors", util::to_json(util::Strings(change.urls.begin() + 1, change.urls.end()))},
        {"old", content_json(change.before)},
        {"new", content_json(change.after)}};
    if (!change.old_url.empty()) {
        object["old"].as_object()["url"] = change.old_url;
    }
    if (change.package) {
        object["ecosystem"] = change.package->ecosystem;
        object["name"] = change.package->name;
        object["version"] = change.version;
    }
    return object;
}

util::json::object change_json(const RepositoryChange& change) {
    util::json::array refs;
    for (const auto& ref : change.refs) {
        refs.push_back(util::json::object{
            {"name", ref.name}, {"old", id_or_null(ref.before)}, {"new", id_or_null(ref.after)}});
    }
    return {{"url", change.url},
            {"kind", "repository"},
            {"refs", std::move(refs)},
            {"added_commits", util::to_json(change.added_commits)},
            {"removed_commits", util::to_json(change.removed_commits)},
            {"added_mirrors", util::to_json(change.added_mirrors)},
            {"removed_mirrors", util::to_json(change.removed_mirrors)},
            {"was_shallow", change.was_shallow},
            {"shallow", change.is_shallow}};
}

} // namespace

util::json::object difference_json(const Difference& difference) {
    util::json::array added;
    util::json::array removed;
    util::json::array changed;
    const auto add = [&](const auto& change) {
        auto& list = change.before == nullptr ? added : change.after == nullptr ? removed : changed;
        list.push_back(change_json(change));
    };
    std::ranges::for_each(difference.files, add);
    std::ranges::for_each(difference.repositories, add);
    util::json::array packages;
    for (const auto& change : difference.packages) {
        packages.push_back(util::json::object{
            {"ecosystem", change.package.ecosystem},
            {"name", change.package.name},
            {"old", util::to_json(util::Strings(change.before.begin(), change.before.end()))},
            {"new", util::to_json(util::Strings(change.after.begin(), change.after.end()))}});
    }
    return {{"added", std::move(added)},
            {"removed", std::move(removed)},
            {"changed", std::move(changed)},
            {"packages", std::move(packages)},
            {"new_hosts", util::to_json(difference.new_hosts)}};
}

} // namespace mirror::report
