#include "repositories.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/git/tree.hpp"
#include "repository_getter.hpp"

#include <fmt/core.h>

#include <deque>
#include <mutex>

namespace mirror::pack {
namespace {

using model::GitEntry;

// No commit can hold itself, but a chain may be as long as a history, and may branch at each link.
constexpr std::size_t k_deepest_submodule = 64;
/// Under one commit of an entry's own repository.
constexpr std::size_t k_most_submodules = 10'000;

/// A repository that the pack needs: an entry's own, or a submodule at one commit.
struct Need {
    const GitEntry* entry;
    std::vector<address::RepositoryUrl> urls;
    /// Empty for the entry's own repository.
    std::string commit{};
    /// From the top of the entry's work tree.
    std::string path{};
    /// The commit of the entry's own repository that led here.
    std::string root{};

    std::string describe() const {
        return commit.empty() ? urls[0].str()
                              : fmt::format("submodule {}, {} at {}", path, urls[0].str(), commit);
    }
};

} // namespace

class RepositoryPacker::Walk {
public:
    explicit Walk(Context& context) : m_context(context) {}

    std::vector<Checkout> fetch(std::vector<Need> level) {
        std::vector<Checkout> checkouts;
        for (m_depth = 0; !level.empty(); ++m_depth) {
            level = satisfy(level, checkouts);
        }
        return checkouts;
    }

    std::vector<model::Repository> finish() {
        std::vector<std::optional<model::Repository>> finished(m_getters.size());
        m_context.jobs.for_each(m_getters.size(), [&](std::size_t i) {
            try {
                finished[i] = m_getters[i].finish();
            } catch (const util::Error& error) {
                throw error.about(m_getters[i].name(),
                                  "Run `mirror gc` to clear earlier downloads, and pack again.");
            }
        });
        std::vector<model::Repository> repositories;
        for (auto& repository : finished) {
            if (repository) {
                repositories.push_back(std::move(*repository));
            }
        }
        return repositories;
    }

private:
    /// One job for each repository, so that all its pins on this level come in one fetch. Returns the next
    /// level.
    std::vector<Need> satisfy(const std::vector<Need>& level, std::vector<Checkout>& checkouts) {
        std::map<std::size_t, std::vector<std::size_t>> needs_by_getter;
        for (std::size_t i = 0; i < level.size(); ++i) {
            if (is_new(level[i])) {
                needs_by_getter[getter_for(level[i])].push_back(i);
            }
        }
        const std::vector<std::pair<std::size_t, std::vector<std::size_t>>> jobs(needs_by_getter.begin(),
                                                                                 needs_by_getter.end());
        std::vector<std::vector<Need>> found(level.size());
        std::vector<std::vector<Checkout>> fetched(level.size());
        m_context.jobs.for_each(jobs.size(), [&](std::size_t job) {
            auto& getter = m_getters[jobs[job].first];
            util::Strings pins;
            for (const auto i : jobs[job].second) {
                util::add_once(pins, level[i].commit);
            }
            std::erase(pins, "");
            const auto failures = pins.empty() ? std::map<std::string, util::Error>() : getter.get_pins(pins);
            for (const auto i : jobs[job].second) {
                const auto& need = level[i];
                m_context.attempt(*need.entry, need.describe(), [&] {
                    if (failures.contains(need.commit)) {
                        throw util::Error(failures.at(need.commit));
                    }
                    for (const auto& commit : need.commit.empty() ? get_or_split(getter, *need.entry)
                                                                  : util::Strings{need.commit}) {
                        fetched[i].push_back({need.entry, need.commit.empty() ? commit : need.root, need.path,
                                              need.urls, &getter.repository(), commit});
                        add_submodules(fetched[i].back(), found[i]);
                    }
                });
            }
        });
        std::vector<Need> next;
        for (std::size_t i = 0; i < level.size(); ++i) {
            next.insert(next.end(), found[i].begin(), found[i].end());
            checkouts.insert(checkouts.end(), fetched[i].begin(), fetched[i].end());
        }
        return next;
    }

    /// A list of misses gathers the refs of many clients, and one that upstream lacks must not cost the
    /// others.
    util::Strings get_or_split(RepositoryGetter& getter, const GitEntry& entry) {
        try {
            return getter.get_entry(entry);
        } catch (const util::Error& error) {
            const bool has_answered = !getter.record().origin.empty();
            if (!entry.anonymous || !entry.optional || entry.refs.size() < 2 || !has_answered ||
                error.kind() != util::Error::Kind::permanent) {
                throw;
            }
        }
        util::Strings commits;
        for (auto single = entry; const auto& ref : entry.refs) {
            single.refs = {ref};
            m_context.attempt(entry, fmt::format("{} of {}", ref, getter.name()), [&] {
                for (const auto& commit : getter.get_entry(single)) {
                    util::add_once(commits, commit);
                }
            });
        }
        return commits;
    }

    bool is_new(const Need& need) {
        // With `skip`, one commit may have other submodules to fetch at another path. A scan needs each tree
        // whole.
        const bool is_scanned = need.entry->scan || m_context.options.scan;
        const auto place =
            (is_scanned ? need.root : "") + (is_scanned || !need.entry->skip.empty() ? need.path : "");
        return m_seen.emplace(need.entry, need.urls[0].key(), need.commit, place).second;
    }

    std::size_t getter_for(const Need& need) {
        const RepositoryGetter::Options options = {need.entry->shallow || m_context.options.shallow,
                                                   need.entry->anonymous};
        const auto position = m_positions.emplace(
            std::tuple(need.urls[0].key(), options.shallow, options.anonymous), m_getters.size());
        if (position.second) {
            m_getters.emplace_back(m_context, need.urls[0], options, m_context.downloads.path());
        }
        m_getters[position.first->second].add_urls(need.urls);
        return position.first->second;
    }

    /// A commit's id settles its submodules, wherever it stands.
    std::vector<git::Submodule> submodules_of(const Checkout& checkout) {
        std::unique_lock lock(m_mutex);
        if (const auto known = m_submodules.find(checkout.commit); known != m_submodules.end()) {
            return known->second;
        }
        lock.unlock();
        auto submodules = git::submodules_at(*checkout.repository, checkout.commit);
        lock.lock();
        return m_submodules[checkout.commit] = std::move(submodules);
    }

    /// Counts one more submodule of `parent`. Throws at a limit, and is false once it has said that there are
    /// too many.
    bool admit_submodule(const Checkout& parent) {
        constexpr const char* k_remedy = R"(Put the submodules that the build does not need under "skip".)";
        if (m_depth == k_deepest_submodule) {
            throw util::Error(
                fmt::format("submodules are nested deeper than the limit of {}", k_deepest_submodule),
                k_remedy);
        }
        const std::scoped_lock lock(m_mutex);
        const auto count = ++m_counts[{parent.entry, parent.root}];
        if (count == k_most_submodules + 1) {
            throw util::Error(fmt::format("commit {} leads to more than the limit of {} submodules",
                                          parent.root, k_most_submodules),
                              k_remedy);
        }
        return count <= k_most_submodules;
    }

    void add_submodules(const Checkout& parent, std::vector<Need>& needs) {
        if (!parent.entry->submodules) {
            return;
        }
        for (const auto& submodule : submodules_of(parent)) {
            Need need = {
                parent.entry, {}, submodule.commit, util::Path(parent.path) / submodule.path, parent.root};
            if (util::matches_path(need.entry->skip, need.path)) {
                continue;
            }
            if (!admit_submodule(parent)) {
                return;
            }
            // A relative URL leads somewhere else from each of the parent's mirrors.
            for (const auto& base : parent.urls) {
                if (auto url = base.resolve_submodule(submodule.url)) {
                    need.urls.push_back(std::move(*url));
                }
            }
            if (need.urls.empty()) {
                m_context.fail(
                    *need.entry, fmt::format("submodule {} of {}", need.path, parent.urls[0].str()),
                    util::Error(
                        fmt::format("\"{}\" is not a network URL, and a remote repository must not name "
                                    "anything on this machine",
                                    util::printable(address::redact_text(submodule.url))),
                        "Put its path under \"skip\"."));
            } else {
                needs.push_back(std::move(need));
            }
        }
    }

    Context& m_context;
    std::deque<RepositoryGetter> m_getters;
    std::map<std::tuple<std::string, bool, bool>, std::size_t> m_positions;
    std::set<std::tuple<const GitEntry*, std::string, std::string, std::string>> m_seen;
    /// Of the level that is being fetched.
    std::size_t m_depth = 0;
    /// Guards those below, which jobs share.
    std::mutex m_mutex;
    std::map<std::string, std::vector<git::Submodule>> m_submodules;
    std::map<std::pair<const GitEntry*, std::string>, std::size_t> m_counts;
};

RepositoryPacker::RepositoryPacker(Context& context) : m_walk(std::make_unique<Walk>(context)) {}

RepositoryPacker::~RepositoryPacker() = default;

std::vector<Checkout> RepositoryPacker::fetch(const std::vector<GitEntry>& entries) {
    std::vector<Need> level;
    level.reserve(entries.size());
    for (const auto& entry : entries) {
        level.push_back({&entry, entry.urls});
    }
    return m_walk->fetch(std::move(level));
}

std::vector<model::Repository> RepositoryPacker::finish() {
    return m_walk->finish();
}

} // namespace mirror::pack
