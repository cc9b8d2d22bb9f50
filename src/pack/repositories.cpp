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

// Submodules cannot form a cycle, but a chain of them can be as long as a history, and can branch at each
// step.
constexpr std::size_t k_deepest_submodule = 64;
/// The limit for each commit of an entry's own repository.
constexpr std::size_t k_most_submodules = 10'000;

/// A repository that the pack needs: an entry's own, or a submodule at one commit.
struct WantedRepository {
    const GitEntry* entry;
    std::vector<address::RepositoryUrl> urls;
    /// Empty for the entry's own repository.
    std::string commit{};
    /// Relative to the top of the entry's work tree.
    std::string path{};
    /// The commit of the entry's own repository that led here.
    std::string root{};

    std::string describe() const {
        return commit.empty() ? urls[0].str()
                              : fmt::format("submodule {}, {} at {}", path, urls[0].str(), commit);
    }
};

/// Fetches repositories and, level by level, their submodules.
class RepositoryPacker {
public:
    explicit RepositoryPacker(Context& context) : m_context(context) {}

    std::vector<Checkout> fetch(const std::vector<GitEntry>& entries) {
        std::vector<WantedRepository> level;
        level.reserve(entries.size());
        for (const auto& entry : entries) {
            level.push_back({&entry, entry.urls});
        }
        std::vector<Checkout> checkouts;
        for (m_depth = 0; !level.empty(); ++m_depth) {
            level = fetch_level(level, checkouts);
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
    /// Runs one job for each repository, so that one fetch gets all its pins on this level. Returns the next
    /// level.
    std::vector<WantedRepository> fetch_level(const std::vector<WantedRepository>& level,
                                              std::vector<Checkout>& checkouts) {
        std::map<std::size_t, std::vector<std::size_t>> wanted_by_getter;
        for (std::size_t i = 0; i < level.size(); ++i) {
            // The getter notes each spelling, even of a commit that it has.
            if (const auto getter = getter_for(level[i]); is_new(level[i])) {
                wanted_by_getter[getter].push_back(i);
            }
        }
        const std::vector<std::pair<std::size_t, std::vector<std::size_t>>> jobs(wanted_by_getter.begin(),
                                                                                 wanted_by_getter.end());
        std::vector<std::vector<WantedRepository>> found(level.size());
        std::vector<std::vector<Checkout>> fetched(level.size());
        m_context.jobs.for_each(jobs.size(), [&](std::size_t job) {
            auto& getter = m_getters[jobs[job].first];
            util::Strings pins;
            std::set<std::string> seen = {""};
            for (const auto i : jobs[job].second) {
                if (seen.insert(level[i].commit).second) {
                    pins.push_back(level[i].commit);
                }
            }
            const auto failures = pins.empty() ? std::map<std::string, util::Error>() : getter.get_pins(pins);
            std::erase_if(pins, [&](const auto& pin) { return failures.contains(pin); });
            find_submodules(getter, pins);
            for (const auto i : jobs[job].second) {
                const auto& wanted = level[i];
                m_context.attempt(*wanted.entry, wanted.describe(), [&] {
                    if (failures.contains(wanted.commit)) {
                        throw util::Error(failures.at(wanted.commit));
                    }
                    const auto commits = wanted.commit.empty() ? get_available_refs(getter, *wanted.entry)
                                                               : util::Strings{wanted.commit};
                    if (wanted.commit.empty() && wanted.entry->submodules) {
                        find_submodules(getter, commits);
                    }
                    for (const auto& commit : commits) {
                        fetched[i].push_back({wanted.entry, wanted.commit.empty() ? commit : wanted.root,
                                              wanted.path, wanted.urls, &getter.repository(), commit});
                        add_submodules(fetched[i].back(), found[i]);
                    }
                });
            }
        });
        std::vector<WantedRepository> next;
        for (std::size_t i = 0; i < level.size(); ++i) {
            next.insert(next.end(), found[i].begin(), found[i].end());
            checkouts.insert(checkouts.end(), fetched[i].begin(), fetched[i].end());
        }
        return next;
    }

    /// An entry that was made from misses has the refs of many clients. If upstream lacks one, fetch the
    /// others one by one.
    util::Strings get_available_refs(RepositoryGetter& getter, const GitEntry& entry) {
        try {
            return getter.get_entry(entry);
        } catch (const util::Error& error) {
            const bool has_answered = !getter.record().origin.empty();
            if (!entry.is_anonymous() || !entry.optional || entry.refs.size() < 2 || !has_answered ||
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

    bool is_new(const WantedRepository& wanted) {
        // With `skip`, the submodules to fetch depend on the path as well as the commit. A scan needs every
        // tree whole.
        const bool is_scanned = wanted.entry->scan || m_context.options.scan || m_context.options.scan_build;
        const auto place =
            (is_scanned ? wanted.root : "") + (is_scanned || !wanted.entry->skip.empty() ? wanted.path : "");
        return m_seen.emplace(wanted.entry, wanted.urls[0].key(), wanted.commit, place).second;
    }

    std::size_t getter_for(const WantedRepository& wanted) {
        RepositoryGetter::Options options = {wanted.entry->shallow || m_context.options.shallow,
                                             wanted.entry->access};
        // A repository that the user names too is fetched once, from the user's URL.
        if (options.access == model::Access::scanned && wanted.urls.size() == 1 &&
            m_positions.contains({wanted.urls[0].key(), options.shallow, model::Access::user})) {
            options.access = model::Access::user;
        }
        const auto position = m_positions.emplace(
            std::tuple(wanted.urls[0].key(), options.shallow, options.access), m_getters.size());
        if (position.second) {
            m_getters.emplace_back(m_context, wanted.urls[0], options);
        }
        m_getters[position.first->second].add_urls(wanted.urls);
        return position.first->second;
    }

    /// Fills the cache of `submodules_of` for many commits at once.
    void find_submodules(RepositoryGetter& getter, const util::Strings& commits) {
        if (commits.size() < 2) {
            return;
        }
        try {
            auto found = git::submodules_at(getter.repository(), commits);
            const std::scoped_lock lock(m_mutex);
            for (const auto& commit : commits) {
                m_submodules.emplace(commit, std::vector<git::Submodule>());
            }
            for (auto& [commit, submodules] : found) {
                m_submodules[commit] = std::move(submodules);
            }
        } catch (const util::Error&) {
            return; // `submodules_of` then fails for just the commit that is to blame.
        }
    }

    /// Cached by commit id, which alone determines the submodules.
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

    /// Counts one more submodule of `parent`. Throws when a limit is passed. After it has thrown for too many
    /// submodules, it returns false.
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

    void add_submodules(const Checkout& parent, std::vector<WantedRepository>& next_level) {
        if (!parent.entry->submodules) {
            return;
        }
        for (const auto& submodule : submodules_of(parent)) {
            WantedRepository wanted = {
                parent.entry, {}, submodule.commit, util::Path(parent.path) / submodule.path, parent.root};
            if (util::matches_path(wanted.entry->skip, wanted.path)) {
                continue;
            }
            if (!admit_submodule(parent)) {
                return;
            }
            // A relative URL leads somewhere else from each of the parent's mirrors.
            for (const auto& base : parent.urls) {
                if (auto url = base.resolve_submodule(submodule.url)) {
                    wanted.urls.push_back(std::move(*url));
                }
            }
            if (wanted.urls.empty()) {
                m_context.fail(
                    *wanted.entry, fmt::format("submodule {} of {}", wanted.path, parent.urls[0].str()),
                    util::Error(
                        fmt::format("\"{}\" is not a network URL, and a remote repository must not name "
                                    "anything on this machine",
                                    util::printable(address::redact_text(submodule.url))),
                        "Put its path under \"skip\"."));
            } else {
                next_level.push_back(std::move(wanted));
            }
        }
    }

    Context& m_context;
    std::deque<RepositoryGetter> m_getters;
    std::map<std::tuple<std::string, bool, model::Access>, std::size_t> m_positions;
    std::set<std::tuple<const GitEntry*, std::string, std::string, std::string>> m_seen;
    /// The depth of the level that is being fetched.
    std::size_t m_depth = 0;
    /// Guards the members below, which the jobs share.
    std::mutex m_mutex;
    std::map<std::string, std::vector<git::Submodule>> m_submodules;
    std::map<std::pair<const GitEntry*, std::string>, std::size_t> m_counts;
};

} // namespace

struct Repositories::State {
    explicit State(Context& context) : packer(context) {}

    std::mutex mutex;
    /// The packer and the checkouts point into these.
    std::deque<std::vector<GitEntry>> entries;
    RepositoryPacker packer;
};

Repositories::Repositories(Context& context) : m_state(std::make_unique<State>(context)) {}

Repositories::~Repositories() = default;

std::vector<Checkout> Repositories::fetch(std::vector<GitEntry> entries) {
    const std::scoped_lock lock(m_state->mutex);
    return m_state->packer.fetch(m_state->entries.emplace_back(std::move(entries)));
}

std::vector<model::Repository> Repositories::finish() {
    const std::scoped_lock lock(m_state->mutex);
    return m_state->packer.finish();
}

} // namespace mirror::pack
