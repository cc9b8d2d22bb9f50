// The API's pages about the snapshots, and the submodules of their repositories.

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
