// The API's tree of submodules, as a recursive clone from this daemon would find it.

#include "mirror/address/secrets.hpp"
#include "mirror/git/tree.hpp"
#include "mirror/util/utf8.hpp"
#include "page.hpp"

#include <fmt/core.h>

namespace mirror::admin {
namespace {

using address::RepositoryUrl;

class SubmoduleWalk {
public:
    explicit SubmoduleWalk(const Subject& subject) : m_subject(subject), m_store(subject.holdings.store) {}

    /// Nothing if the commit is not served.
    std::optional<util::json::array> below(const RepositoryUrl& url, const std::string& commit,
                                           std::size_t depth = 0) {
        const auto& submodules = submodules_of(url, commit);
        if (!submodules) {
            return std::nullopt;
        }
        util::json::array list;
        for (const auto& submodule : *submodules) {
            if (++m_nodes > k_most_nodes || depth == k_deepest) {
                m_is_cut = true;
                break;
            }
            const auto target = url.resolve_submodule(submodule.url);
            auto children = target ? below(*target, submodule.commit, depth + 1) : std::nullopt;
            list.push_back(util::json::object{
                {"path", util::as_valid_utf8(submodule.path)},
                {"url", util::as_valid_utf8(address::redact_text(target ? target->str() : submodule.url))},
                {"commit", submodule.commit},
                {"held", children.has_value()},
                {"submodules", std::move(children).value_or(util::json::array())}});
        }
        return list;
    }

    bool is_cut() const { return m_is_cut; }

private:
    using Submodules = std::optional<std::vector<git::Submodule>>;

    static constexpr std::size_t k_most_nodes = 1000;
    static constexpr std::size_t k_deepest = 12;

    const Submodules& submodules_of(const RepositoryUrl& url, const std::string& commit) {
        const auto [known, is_new] = m_known.try_emplace({url.key(), commit});
        if (is_new) {
            known->second = read(url, commit);
        }
        return known->second;
    }

    Submodules read(const RepositoryUrl& url, const std::string& commit) {
        const auto rows = m_store.index.repositories(url.key(), m_subject.holdings.scope);
        std::vector<util::Path> folders;
        bool is_tip = false;
        for (const auto& row : rows) {
            folders.push_back(m_store.content.git_objects(row.item.key()));
            is_tip |= util::has(row.item.contents.tips(), commit);
        }
        if (!is_tip && (rows.empty() ||
                        m_store.make_view(rows, std::nullopt, m_folder.path())->first_unheld({commit}))) {
            return std::nullopt;
        }
        m_repository.borrow(folders);
        return git::submodules_at(m_repository, commit);
    }

    const Subject& m_subject;
    store::Store& m_store;
    util::TempFolder m_folder{m_subject.scratch};
    git::Repository m_repository{m_folder.path() / "borrower"};
    std::map<std::pair<std::string, std::string>, Submodules> m_known;
    std::size_t m_nodes = 0;
    bool m_is_cut = false;
};

} // namespace

serve::Reply submodules_page(const Visit& visit) {
    const auto url = RepositoryUrl::parse(visit.parameter("repository"));
    const auto commit = visit.parameter("commit");
    if (!url || !git::is_object_id(commit)) {
        throw http::BadMessage(400, "give repository=URL and commit=ID, as /api/v1/repositories lists them");
    }
    SubmoduleWalk walk(visit.subject);
    auto tree = walk.below(*url, commit);
    if (!tree) {
        throw http::BadMessage(404,
                               fmt::format("no snapshot that is served holds {} at {}", url->str(), commit));
    }
    return json_reply({{"submodules", std::move(*tree)}, {"complete", !walk.is_cut()}});
}

} // namespace mirror::admin
