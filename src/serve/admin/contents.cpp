// The API's pages about what the snapshots hold.

#include "mirror/address/secrets.hpp"
#include "mirror/git/tree.hpp"
#include "mirror/model/snapshot_json.hpp"
#include "mirror/util/utf8.hpp"
#include "page.hpp"

#include <fmt/core.h>

namespace mirror::admin {
namespace {

namespace json = util::json;
using address::RepositoryUrl;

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
serve::Reply search_page(const PageRequest& request, std::string_view list_name) {
    constexpr std::size_t k_page_size = 100;
    auto browser = request.measurements.browser();
    const auto name = request.url.parameter("snapshot");
    store::Browser::Selection selection = {0, request.number("after").value_or(0),
                                           util::words(util::to_lower(request.url.parameter("q")))};

    json::array items;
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
    const auto next = has_more ? json::value(std::to_string(last)) : json::value();
    return json_reply({{list_name, std::move(items)}, {"next", next}});
}

/// Builds the tree of submodules that a recursive clone from this daemon would get.
class SubmoduleWalk {
public:
    explicit SubmoduleWalk(const DaemonInfo& daemon) : m_daemon(daemon), m_store(daemon.holdings.store) {}

    /// Nothing if the commit is not served.
    std::optional<json::array> below(const RepositoryUrl& url, const std::string& commit,
                                     std::size_t depth = 0) {
        const auto [known, is_new] = m_known.try_emplace({url.key(), commit});
        auto& submodules = known->second;
        if (is_new) {
            submodules = read(url, commit);
        }
        if (!submodules) {
            return std::nullopt;
        }
        json::array list;
        for (const auto& submodule : *submodules) {
            if (++m_nodes > k_most_nodes || depth == k_deepest) {
                m_is_cut = true;
                break;
            }
            const auto target = url.resolve_submodule(submodule.url);
            auto children = target ? below(*target, submodule.commit, depth + 1) : std::nullopt;
            list.push_back(json::object{
                {"path", util::as_valid_utf8(submodule.path)},
                {"url", util::as_valid_utf8(address::redact_text(target ? target->str() : submodule.url))},
                {"commit", submodule.commit},
                {"held", children.has_value()},
                {"submodules", std::move(children).value_or(json::array())}});
        }
        return list;
    }

    bool is_cut() const { return m_is_cut; }

private:
    using Submodules = std::optional<std::vector<git::Submodule>>;

    static constexpr std::size_t k_most_nodes = 1000;
    static constexpr std::size_t k_deepest = 12;

    Submodules read(const RepositoryUrl& url, const std::string& commit) {
        const auto rows = m_store.index.repositories(url.key(), m_daemon.holdings.scope);
        bool is_tip = false;
        for (const auto& row : rows) {
            is_tip |= util::has(row.item.contents.tips(), commit);
        }
        if (!is_tip && (rows.empty() ||
                        m_store.make_view(rows, std::nullopt, m_folder.path())->first_unheld({commit}))) {
            return std::nullopt;
        }
        m_repository.borrow(m_store.content.git_objects_of(rows));
        return git::submodules_at(m_repository, commit);
    }

    const DaemonInfo& m_daemon;
    store::Store& m_store;
    util::TempFolder m_folder{m_daemon.scratch};
    git::Repository m_repository{m_folder.path() / "borrower"};
    std::map<std::pair<std::string, std::string>, Submodules> m_known;
    std::size_t m_nodes = 0;
    bool m_is_cut = false;
};

} // namespace

serve::Reply snapshots_page(const PageRequest& request) {
    json::array list;
    for (auto& summary : request.measurements.browser().summaries()) {
        for (auto& omission : summary.item.omissions) {
            omission.what = address::redact_text(omission.what);
            omission.reason = address::redact_text(omission.reason);
        }
        const auto size = request.measurements.size_of(summary.id);
        auto object = model::summary_json(summary.item);
        object["counts"] = {
            {"repositories", size.repositories}, {"files", size.files}, {"packages", size.packages}};
        object["bytes"] = size.bytes;
        list.push_back(std::move(object));
    }
    return json_reply({{"snapshots", std::move(list)}});
}

serve::Reply files_page(const PageRequest& request) {
    return search_page<model::File>(request, "files");
}

serve::Reply repositories_page(const PageRequest& request) {
    return search_page<model::Repository>(request, "repositories");
}

serve::Reply submodules_page(const PageRequest& request) {
    const auto url = RepositoryUrl::parse(request.url.parameter("repository"));
    const auto commit = request.url.parameter("commit");
    if (!url || !git::is_object_id(commit)) {
        throw http::BadMessage(400, "give repository=URL and commit=ID, as /api/v1/repositories lists them");
    }
    SubmoduleWalk walk(request.daemon);
    auto tree = walk.below(*url, commit);
    if (!tree) {
        throw http::BadMessage(404,
                               fmt::format("no snapshot that is served holds {} at {}", url->str(), commit));
    }
    return json_reply({{"submodules", std::move(*tree)}, {"complete", !walk.is_cut()}});
}

} // namespace mirror::admin
