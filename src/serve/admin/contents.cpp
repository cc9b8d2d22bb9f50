// The API's pages about what the snapshots hold.

#include "mirror/address/secrets.hpp"
#include "mirror/model/snapshot_json.hpp"
#include "page.hpp"

#include <fmt/core.h>

namespace mirror::admin {
namespace {

/// A snapshot keeps some secrets in its URLs that no log shows.
util::json::object provenance_json(const model::Provenance& item) {
    util::Strings mirrors;
    std::transform(item.urls.begin() + 1, item.urls.end(), std::back_inserter(mirrors), address::redact_text);
    return {{"url", address::redact_text(item.urls.at(0))},
            {"mirrors", util::to_json(mirrors)},
            {"credentials", item.credentials}};
}

util::json::object item_json(const model::File& file) {
    auto object = provenance_json(file);
    object["size"] = file.size;
    object["sha256"] = file.sha256;
    object["pinned"] = !file.pins.empty();
    object["status"] = file.status;
    object["package"] = file.package ? util::json::value(file.package->filename) : util::json::value();
    return object;
}

util::json::object item_json(const model::Repository& repository) {
    const auto& contents = repository.contents;
    auto object = provenance_json(repository);
    object["head"] = contents.head;
    object["refs"] = util::to_json(contents.refs);
    object["pins"] = util::to_json(contents.pins);
    object["shallow"] = !contents.shallow.empty();
    object["submodule"] = contents.submodule;
    return object;
}

/// Only what is shown is searched, or a search could spell out a secret.
std::string searched_text(const util::json::object& item) {
    std::string text;
    for (const auto* key : {"url", "mirrors", "package", "sha256", "head", "refs", "pins"}) {
        if (const auto* value = item.if_contains(key); value != nullptr && !value->is_null()) {
            text += util::compact_json(*value);
        }
    }
    return text;
}

store::Held<model::Snapshot> snapshot_named(store::Browser& browser, const std::string& name) {
    auto summaries = browser.summaries();
    const auto found = std::find_if(summaries.rbegin(), summaries.rend(),
                                    [&](const auto& summary) { return summary.item.name == name; });
    if (found == summaries.rend()) {
        throw http::BadMessage(
            404, fmt::format("no snapshot named \"{}\" is served; /api/v1/snapshots lists them", name));
    }
    return std::move(*found);
}

/// One page of the files or the repositories that the query asks for.
template <typename Item>
serve::Reply search_page(const Visit& visit, std::string_view list_name) {
    constexpr std::size_t k_page_size = 100;
    auto browser = visit.measurements.browser();
    const auto name = visit.parameter("snapshot");
    store::Browser::Selection selection = {0, visit.number("after").value_or(0),
                                           util::words(util::to_lower(visit.parameter("q")))};

    util::json::array items;
    std::int64_t last = 0;
    bool has_more = false;
    for (const auto& summary :
         name.empty() ? browser.summaries() : std::vector{snapshot_named(browser, name)}) {
        selection.snapshot = summary.id;
        browser.for_each(selection, [&](std::int64_t id, const Item& item) {
            auto object = item_json(item);
            if (!selection.is_met_by(searched_text(object))) {
                return true;
            }
            has_more = items.size() == k_page_size;
            if (!has_more) {
                object["snapshot"] = summary.item.name;
                items.push_back(std::move(object));
                last = id;
            }
            return !has_more;
        });
        if (has_more) {
            break;
        }
    }
    // As text, since a rebuilt index has ids that JavaScript's numbers would round.
    const auto next = has_more ? util::json::value(std::to_string(last)) : util::json::value();
    return json_reply({{list_name, std::move(items)}, {"next", next}});
}

} // namespace

serve::Reply snapshots_page(const Visit& visit) {
    util::json::array list;
    for (auto& summary : visit.measurements.browser().summaries()) {
        for (auto& omission : summary.item.omissions) {
            omission.what = address::redact_text(omission.what);
            omission.reason = address::redact_text(omission.reason);
        }
        const auto size = visit.measurements.size_of(summary.id);
        auto object = model::summary_json(summary.item);
        object["counts"] = {
            {"repositories", size.repositories}, {"files", size.files}, {"packages", size.packages}};
        object["bytes"] = size.bytes;
        list.push_back(std::move(object));
    }
    return json_reply({{"snapshots", std::move(list)}});
}

serve::Reply files_page(const Visit& visit) {
    return search_page<model::File>(visit, "files");
}

serve::Reply repositories_page(const Visit& visit) {
    return search_page<model::Repository>(visit, "repositories");
}

} // namespace mirror::admin
