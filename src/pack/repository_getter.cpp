#include "repository_getter.hpp"

#include "mirror/address/git_rewrite.hpp"
#include "mirror/git/exact_packs.hpp"
#include "mirror/git/history.hpp"
#include "mirror/git/protocol.hpp"
#include "mirror/pack/ref_selection.hpp"
#include "source_failures.hpp"
#include "warmer.hpp"

#include <fmt/core.h>

#include <future>
#include <unordered_set>
#include <utility>

namespace mirror::pack {
namespace {

using address::RepositoryUrl;
using model::Access;

const char* suffix_for(Access access) {
    return access == Access::anonymous ? "-anonymous" : access == Access::scanned ? "-scanned" : "";
}

std::vector<git::Want> by_id(const util::Strings& ids) {
    std::vector<git::Want> wants;
    for (const auto& id : ids) {
        wants.push_back({id, id});
    }
    return wants;
}

} // namespace

RepositoryGetter::RepositoryGetter(Context& context, const RepositoryUrl& url, Options options)
    : m_context(context), m_options(options) {
    m_record.contents.submodule = true;
    add_urls({url});
}

void RepositoryGetter::add_urls(const std::vector<RepositoryUrl>& urls) {
    for (const auto& url : urls) {
        if (std::ranges::none_of(m_urls, [&](const auto& own) { return own.key() == url.key(); })) {
            m_urls.push_back(url);
            m_record.urls.push_back(url.str());
        } else if (!address::scp_prefix_of(url).empty()) {
            util::add_once(m_record.urls, url.str()); // Clients' rewrites are made from it.
        }
    }
}

git::Workspace& RepositoryGetter::workspace() {
    if (!m_workspace) {
        const auto key = m_record.key();
        util::Strings complete_tips;
        bool may_borrow = true;
        for (const auto& held : m_context.store.index.all_repositories(key)) {
            may_borrow &= m_options.access != Access::anonymous || !held.credentials;
            if (!m_options.shallow && held.contents.shallow.empty()) {
                const auto tips = held.contents.tips();
                complete_tips.insert(complete_tips.end(), tips.begin(), tips.end());
            }
        }
        util::Strings names;
        for (const auto& url : m_urls) {
            names.push_back(fmt::format("{}{}{}", util::sha256_hex(url.key()),
                                        m_options.shallow ? "-shallow" : "", suffix_for(m_options.access)));
        }
        const auto folder = m_context.downloads.claim(names[0], names).replace_extension(".git");
        m_workspace.emplace(folder, m_options.shallow,
                            may_borrow ? m_context.insertion.usable_packs(key) : std::vector<git::Pack>(),
                            complete_tips);
    }
    return *m_workspace;
}

git::Remote RepositoryGetter::remote_at(const RepositoryUrl& url, util::Activity& activity) {
    const auto on_progress = [&activity](std::uint64_t bytes, std::uint64_t total) {
        activity.advance(bytes, total);
    };
    if (m_options.access != Access::anonymous) {
        git::Remote remote(repository(), url.as_written(), m_context.jobs.stop_token(), on_progress);
        if (m_options.access == Access::scanned) {
            m_context.scanned.confine(remote);
        } else if (m_context.warmer != nullptr) { // Git's own settings may name another proxy.
            const auto site = util::Url::parse_http(url.str()).value();
            const auto proxy = upstream::proxy_for(site, util::Environment::current());
            remote.force_proxy(proxy ? proxy->str_with_user_info() : "");
        }
        return remote;
    }
    auto environment = m_context.environment(Access::anonymous);
    environment.set("LC_ALL", "C");
    environment.set("GIT_HTTP_LOW_SPEED_LIMIT", "1");
    environment.set("GIT_HTTP_LOW_SPEED_TIME", "60");
    return {repository(), url.str(), std::move(environment), m_context.jobs.stop_token(), on_progress};
}

/// Git's failure, or what a request of our own shows of the same cause. Sets `busy` if the server asks for a
/// wait.
util::Error RepositoryGetter::explained(const util::Error& error, const RepositoryUrl& url,
                                        std::optional<util::Busy>& busy) {
    using Cause = util::Error::Cause;
    const bool is_turned_away = error.cause() == Cause::turned_away;
    const bool failed_to_connect =
        error.cause() == Cause::untrusted_certificate || error.cause() == Cause::proxy_login_required;
    // Git does not pass on why our proxy refused a tunnel.
    const bool may_be_refused = m_options.access == Access::scanned && error.cause() == Cause::tunnel_refused;
    const auto refs = util::Url::parse_http(url.as_written() + git::k_discovery_suffix);
    try {
        if (refs && (is_turned_away || failed_to_connect || may_be_refused)) {
            m_context.diagnose(*refs, m_options.access);
        }
    } catch (const util::Busy& asked) {
        busy = asked;
    } catch (const util::Error& diagnosis) {
        // Git may have a proxy or roots of its own.
        const bool is_certain =
            diagnosis.cause() == Cause::rate_limited || diagnosis.cause() == Cause::local_address;
        return failed_to_connect || is_certain ? diagnosis : error;
    }
    return error;
}

RepositoryGetter::Connection RepositoryGetter::connect(const std::vector<RepositoryUrl>& candidates,
                                                       const util::Strings& other_refs,
                                                       util::Activity& activity) {
    std::optional<Connection> connection;
    m_context.retrier(name()).run([&] {
        SourceFailures failures(candidates[0].str());
        std::optional<util::Busy> busy;
        for (const auto& url : candidates) {
            try {
                auto remote = remote_at(url, activity);
                auto listing = remote.list(other_refs);
                if (m_context.warmer != nullptr && !listing.refs.empty()) {
                    m_context.warmer->have_copied(m_context, url, m_options.access,
                                                  {listing.refs.begin()->second});
                }
                connection.emplace(
                    Connection{std::move(remote), std::move(listing), m_context.retrier(name()), url.str()});
                return;
            } catch (const util::Error& error) {
                failures.add(url.str(), explained(error, url, busy));
            }
        }
        if (busy) {
            throw util::Busy(*busy);
        }
        throw failures.combined("");
    });
    return std::move(*connection);
}

void RepositoryGetter::with_source(const util::Strings& other_refs,
                                   const std::function<void(Connection&)>& work, const util::Strings& pins) {
    m_context.progress.expect(1, 0);
    util::Activity activity(m_context.progress, name(), 0);
    SourceFailures failures(name());
    for (const auto& url : m_urls) {
        const auto candidates = m_context.candidate_urls(url, m_options.access);
        try {
            std::future<bool> early_fetch;
            if (!pins.empty() && &url == &m_urls.front() && m_context.warmer == nullptr) {
                early_fetch =
                    std::async(std::launch::async, [&, remote = remote_at(candidates[0], activity)] {
                        return workspace().try_fetch(remote, by_id(pins));
                    });
            }
            auto connection = connect(candidates, other_refs, activity);
            const bool has_pins = early_fetch.valid() && early_fetch.get();
            if (m_record.contents.head.empty()) {
                m_record.origin = connection.url;
                m_record.contents.default_branch = connection.listing.default_branch;
            }
            m_record.credentials |= connection.listing.credentials;
            m_listing = connection.listing;
            if (!has_pins) {
                work(connection);
            }
            return;
        } catch (const util::Error& error) {
            failures.add(candidates.back().str(), error);
        }
    }
    throw failures.combined(
        "Check the URL and your network. If the repository has moved, add a rewrite; a submodule "
        "that the build does not need can go under \"skip\".");
}

void RepositoryGetter::fetch_commits(Connection& connection, const util::Strings& commits) {
    auto& space = workspace();
    const auto try_by_id = [&](const util::Strings& ids) {
        try {
            space.fetch(connection.remote, connection.retrier, by_id(ids));
            return true;
        } catch (const util::Error& error) {
            if (error.kind() == util::Error::Kind::local) {
                throw;
            }
            return false;
        }
    };
    const bool are_full_ids = std::ranges::all_of(commits, git::is_object_id);
    if (commits.empty() || (are_full_ids && try_by_id(commits))) {
        return;
    }
    // A request for several ids fails if upstream lacks one, and some servers accept no ids at all.
    bool got_all = commits.size() > 1;
    for (const auto& id : commits.size() > 1 ? commits : util::Strings()) {
        got_all &= git::is_object_id(id) && try_by_id({id});
    }
    if (!got_all) {
        space.fetch_everything(connection.remote, connection.retrier);
    }
    const auto found = git::peel_to_commits(repository(), commits);
    for (const auto& id : commits) {
        if (!found.contains(id) || !space.reaches({found.at(id)})) {
            throw util::Error(
                fmt::format("upstream has no commit {}", id),
                "Its history may have been rewritten. Add a rewrite to a fork that still has the commit.");
        }
    }
}

util::Strings RepositoryGetter::get_entry(const model::GitEntry& entry) {
    auto patterns = entry.refs;
    patterns.push_back(entry.head);
    std::erase_if(patterns, [](const auto& pattern) { // Branches and tags are always listed.
        return !pattern.starts_with("refs/") || pattern.starts_with(git::k_branch_prefix) ||
               pattern.starts_with(git::k_tag_prefix);
    });

    util::Strings commits;
    with_source(patterns, [&](Connection& connection) {
        const auto selection = select_refs(entry, connection.listing);
        std::vector<git::Want> wants;
        auto names = selection.commits;
        for (std::unordered_set<std::string_view> seen; const auto& [name, id] : selection.refs) {
            if (seen.insert(id).second) {
                wants.push_back({name, id});
                names.push_back(id);
            }
        }
        names.insert(names.begin(), selection.head);
        workspace().fetch(connection.remote, connection.retrier, wants);
        fetch_commits(connection, selection.commits);

        const auto peeled = git::peel_to_commits(repository(), names);
        if (!peeled.contains(selection.head)) {
            throw util::Error("its head is not a commit",
                              "Set \"head\" to a branch, or to a tag of a commit.");
        }
        require_pinned_commit(entry, peeled.at(selection.head));

        auto& contents = m_record.contents;
        contents.refs.insert(selection.refs.begin(), selection.refs.end());
        for (const auto& id : selection.commits) {
            util::add_once(contents.pins, peeled.at(id));
        }
        if (std::exchange(contents.submodule, false)) {
            contents.head = peeled.at(selection.head);
        }
        for (std::unordered_set<std::string_view> seen; const auto& name : names) {
            if (const auto commit = peeled.find(name);
                commit != peeled.end() && seen.insert(commit->second).second) {
                commits.push_back(commit->second);
            }
        }
    });
    return commits;
}

/// A commit id fixes its content, so upstream need not be asked if the store or this pack has the commits.
bool RepositoryGetter::take_from_store(const util::Strings& commits) {
    const auto held = m_context.store.index.all_repositories(m_record.key());
    const bool is_described = !m_record.contents.head.empty();
    // An anonymous entry must ask upstream, to prove that the commits are public.
    if ((!is_described && (held.empty() || m_options.access == Access::anonymous)) ||
        !workspace().holds(commits)) {
        return false;
    }
    if (!is_described) {
        m_record.origin = held.back().origin;
        m_record.contents.default_branch = held.back().contents.default_branch;
        m_record.credentials = std::ranges::any_of(held, &model::Repository::credentials);
    }
    return true;
}

std::map<std::string, util::Error> RepositoryGetter::get_pins(const util::Strings& commits) {
    std::optional<util::Error> failure;
    try {
        if (!take_from_store(commits)) {
            with_source(
                {}, [&](Connection& connection) { fetch_commits(connection, commits); }, commits);
        }
    } catch (const util::Error& error) {
        failure = error;
    }
    std::map<std::string, util::Error> failures;
    auto& contents = m_record.contents;
    std::set<std::string> pinned(contents.pins.begin(), contents.pins.end());
    for (const auto& commit : commits) {
        if (failure && (failure->kind() == util::Error::Kind::local || contents.default_branch.empty() ||
                        !workspace().holds({commit}))) {
            failures.emplace(commit, *failure);
            continue;
        }
        if (pinned.insert(commit).second) {
            contents.pins.push_back(commit);
        }
        contents.head = contents.head.empty() ? commit : contents.head;
    }
    return failures;
}

std::optional<model::Repository> RepositoryGetter::finish() {
    auto& contents = m_record.contents;
    if (contents.head.empty()) {
        return std::nullopt;
    }
    util::Activity activity(m_context.progress, name());
    contents.shallow = workspace().boundary_of(contents.tips());
    if (!m_options.shallow && !contents.shallow.empty()) {
        m_context.progress.warn(fmt::format("{} is shallow upstream, so its snapshot is too", name()));
    }
    if (m_context.warmer != nullptr) {
        m_context.warmer->check_repository(m_context, m_record, m_options.access);
    } else {
        git::check_and_note(workspace().repository(), contents);
        m_context.insertion.add_objects(workspace().repository(), m_record);
    }
    activity.set_result(contents.refs.empty() ? util::count_of(contents.pins.size(), "commit")
                                              : util::count_of(contents.refs.size(), "ref"));
    return m_record;
}

} // namespace mirror::pack
