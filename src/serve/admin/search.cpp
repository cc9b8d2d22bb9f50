// The API's lists of files and repositories: those of the snapshots, and the search that adds the cache's.

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/fetch_route.hpp"
#include "mirror/serve/cache/public_url.hpp"
#include "mirror/store/cache_browser.hpp"
#include "page.hpp"

#include <fmt/core.h>

namespace mirror::admin {
namespace {

namespace json = util::json;

/// URLs are redacted, since a snapshot keeps some secrets that must not be shown.
json::object provenance_json(const model::Provenance& item) {
    util::Strings mirrors;
    std::transform(item.urls.begin() + 1, item.urls.end(), std::back_inserter(mirrors), address::redact_text);
    return {{"url", address::redact_text(item.urls.at(0))},
            {"mirrors", util::to_json(mirrors)},
            {"credentials", item.credentials}};
}

json::object item_json(const model::File& file) {
    auto object = provenance_json(file);
    object["size"] = file.size;
    object["sha256"] = file.sha256;
    object["pinned"] = !file.pins.empty();
    object["status"] = file.status;
    object["package"] = file.package ? json::value(file.package->filename) : json::value();
    return object;
}

json::object item_json(const model::Repository& repository) {
    const auto& contents = repository.contents;
    auto object = provenance_json(repository);
    object["head"] = contents.head;
    object["refs"] = util::to_json(contents.refs);
    object["pins"] = util::to_json(contents.pins);
    object["shallow"] = !contents.shallow.empty();
    object["submodule"] = contents.submodule;
    return object;
}

/// Only the redacted text is searched. Otherwise repeated searches could reveal a secret.
std::string searched_text(const json::object& item) {
    std::string text;
    for (const auto* key :
         {"url", "mirrors", "package", "name", "version", "sha256", "head", "refs", "pins"}) {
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

/// Null for a URL with a secret, since the link would let anyone have the file.
json::value download_path(const std::string& text) {
    const auto url = util::Url::parse_servable(text);
    if (!url || address::has_secrets(*url)) {
        return nullptr;
    }
    return json::string(ecosystems::fetch_path(*url));
}

/// An item as the search gives it.
json::object found_json(const model::File& file) {
    auto object = item_json(file);
    const auto& package = file.package;
    object["name"] = package ? json::value(package->name) : json::value();
    object["version"] = package ? json::value(package->version) : json::value();
    object["download"] = download_path(file.urls.at(0));
    return object;
}

json::object found_json(const model::Repository& repository) {
    return item_json(repository);
}

json::object found_json(const store::CachedItem& item) {
    if (item.repository) {
        return found_json(*item.repository);
    }
    model::File file;
    static_cast<model::Response&>(file) = item.response.value();
    file.urls = {item.key};
    return found_json(file);
}

/// The lower-case pieces of a query between spaces and `separators`.
util::Strings pieces_of(std::string_view query, std::string_view separators) {
    auto text = util::to_lower(query);
    std::ranges::replace_if(
        text,
        [&](char c) {
            return util::contains(separators, {&c, 1});
        },
        ' ');
    return util::words(text);
}

/// One page of a list.
class Results {
public:
    explicit Results(util::Strings words) : m_selection{0, 0, std::move(words)} {}

    /// Adds the item if it has all the words. `place` is where a later page would go on after it. Returns
    /// false once the page has ended.
    bool offer(json::object item, const json::value& snapshot, const std::string& place) {
        constexpr std::size_t k_page_size = 100;
        if (!m_selection.is_met_by(searched_text(item))) {
            return true;
        }
        if (m_items.size() == k_page_size) {
            end_after(m_last);
            return false;
        }
        item["snapshot"] = snapshot;
        m_items.push_back(std::move(item));
        m_last = place;
        return true;
    }

    void end_after(const std::string& place) { m_next = json::string(place); }
    bool has_ended() const { return !m_next.is_null(); }
    const util::Strings& words() const { return m_selection.words; }

    serve::Reply reply(std::string_view list_name) {
        return json_reply({{list_name, std::move(m_items)}, {"next", m_next}});
    }

private:
    store::Browser::Selection m_selection;
    json::array m_items;
    std::string m_last;
    json::value m_next;
};

template <typename Item>
void search_snapshots(const PageRequest& request, json::object (*to_json)(const Item&), Results& results) {
    auto browser = request.measurements.browser();
    const auto name = request.url.parameter("snapshot");
    const auto after = request.number("after").value_or(0);
    for (const auto& summary :
         name.empty() ? browser.summaries() : std::vector{snapshot_named(browser, name)}) {
        browser.for_each({summary.id, after, results.words()}, [&](std::int64_t id, const Item& item) {
            // As text, since a rebuilt index has ids that JavaScript's numbers would round.
            return results.offer(to_json(item), json::value(summary.item.name), std::to_string(id));
        });
        if (results.has_ended()) {
            return;
        }
    }
}

/// Starts a place in the cache, which goes on with a URL or a repository's key.
constexpr const char* k_in_cache = "cache:";

void search_cached_files(const PageRequest& request, const std::string& after, Results& results) {
    constexpr std::chrono::milliseconds k_longest_search{500};
    if (after.empty()) { // For what has just been downloaded. To a new reader, this daemon is one of the
                         // others.
        store::Announcements(request.daemon.holdings.store.layout).wait_for_others([](const util::Error&) {});
    }
    const auto deadline = std::chrono::steady_clock::now() + k_longest_search;
    // A package's name is in its URL, but for punctuation. So most entries need not be read.
    const store::Browser::Selection in_url = {0, 0, pieces_of(util::join(results.words(), " "), "/.-_")};
    store::CacheBrowser browser(request.daemon.holdings.store.cache);
    browser.for_each_url(after, [&](const std::string& url) {
        // Go marks capital letters with "!".
        const bool may_match =
            in_url.is_met_by(util::contains(url, "!") ? url + util::replace_all(url, "!", "") : url);
        const bool is_late = std::chrono::steady_clock::now() > deadline;
        if ((!may_match && !is_late) || !cache::is_public_url(url)) { // A place is shown too.
            return true;
        }
        const auto item = may_match ? browser.file(url) : std::nullopt;
        if (item && item->response->status < 400 &&
            !results.offer(found_json(*item), nullptr, k_in_cache + url)) {
            return false;
        }
        if (is_late) {
            results.end_after(k_in_cache + url);
        }
        return !is_late;
    });
}

void search_cached_repositories(const PageRequest& request, const std::string& after, Results& results) {
    auto& cache = request.daemon.holdings.store.cache;
    const store::Browser::Selection in_url = {0, 0, results.words()};
    util::Strings keys;
    cache.database.tolerating_damage([&] { keys = cache.repositories.keys(); });
    for (const auto& key : keys) {
        const bool may_match = key > after && in_url.is_met_by(fmt::format("https://{}.git", key));
        const auto item = may_match ? store::CacheBrowser(cache).repository(key) : std::nullopt;
        if (item && !item->is_withdrawn && !results.offer(found_json(*item), nullptr, k_in_cache + key)) {
            return;
        }
    }
}

template <typename Item>
serve::Reply list_page(const PageRequest& request, std::string_view list_name) {
    Results results(pieces_of(request.url.parameter("q"), ""));
    search_snapshots<Item>(request, item_json, results);
    return results.reply(list_name);
}

template <typename Item>
serve::Reply search_page(const PageRequest& request, std::string_view list_name,
                         void (*search_cache)(const PageRequest&, const std::string&, Results&)) {
    // As in "torch==2.1", "alpine:3" and "react@18".
    Results results(pieces_of(util::replace_all(request.url.parameter("q"), "docker://", ""), "=:@"));
    const auto after = request.url.parameter("after");
    std::string_view place = after;
    const bool is_past_snapshots = util::consume_prefix(place, k_in_cache);
    if (!is_past_snapshots) {
        search_snapshots<Item>(request, found_json, results);
    }
    if (!results.has_ended() && request.daemon.holdings.includes_cache &&
        request.url.parameter("snapshot").empty()) {
        search_cache(request, is_past_snapshots ? std::string(place) : "", results);
    }
    return results.reply(list_name);
}

} // namespace

serve::Reply files_page(const PageRequest& request) {
    return list_page<model::File>(request, "files");
}

serve::Reply repositories_page(const PageRequest& request) {
    return list_page<model::Repository>(request, "repositories");
}

serve::Reply file_search_page(const PageRequest& request) {
    return search_page<model::File>(request, "files", search_cached_files);
}

serve::Reply repository_search_page(const PageRequest& request) {
    return search_page<model::Repository>(request, "repositories", search_cached_repositories);
}

} // namespace mirror::admin
