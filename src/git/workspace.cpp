#include "mirror/git/workspace.hpp"

#include "mirror/git/history.hpp"
#include "mirror/git/program.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::git {
namespace {

constexpr int k_failures_before_steps = 2;
constexpr std::uint64_t k_largest_step = 1U << 20U;

bool succeeds(const Repository& repository, const util::Strings& arguments, const std::string& input = {}) {
    return util::run(repository.command(arguments), {.input = input}).status == 0;
}

util::Strings ids_of(const std::vector<Want>& wants) {
    std::vector<std::string_view> ids;
    ids.reserve(wants.size());
    for (const auto& want : wants) {
        ids.emplace_back(want.id);
    }
    return sorted_ids(ids);
}

util::Strings present_among(const Repository& repository, const util::Strings& ids) {
    util::Strings present;
    for (const auto& typed : object_types(repository, ids)) {
        present.push_back(typed.first);
    }
    return present;
}

/// Git assumes that every ref has its whole history, so only such tips may become refs.
Refs refs_for_complete(const util::Strings& complete_tips) {
    Refs refs;
    for (const auto& id : complete_tips) {
        refs["refs/held/" + id] = id;
    }
    return refs;
}

/// Verifies each pack's checksums. `rev-list` would miss a damaged blob, and any pack that no ref leads to.
bool has_sound_packs(const Repository& repository) {
    return std::ranges::all_of(packs_in(repository.objects()),
                               [](const Pack& pack) { return pack.try_is_sound().value_or(false); });
}

} // namespace

Workspace::Workspace(const util::Path& folder, bool shallow, const std::vector<Pack>& borrowed,
                     const util::Strings& complete_tips)
    : m_repository(folder), m_shallow(shallow) {
    if (!has_sound_packs(m_repository)) {
        start_over();
    }
    m_repository.remove_debris();
    m_repository.borrow(borrowed);
    // What an interrupted pack fetched stays, but the store's tips may have changed since.
    auto refs = m_repository.packed_refs();
    std::erase_if(refs, [](const auto& ref) { return ref.first != k_fetched_prefix + ref.second; });
    refs.merge(refs_for_complete(present_among(m_repository, complete_tips)));
    m_repository.set_refs(refs);

    // Refs left by an interrupted pack may depend on borrowed objects that have since gone.
    const bool has_refs = !refs.empty() || !fs::is_empty(folder / "refs");
    if (has_refs && !succeeds(m_repository, {"rev-list", "--objects", "--quiet", "--all"})) {
        start_over();
        m_repository.borrow(borrowed);
    }
}

void Workspace::start_over() {
    fs::remove_all(m_repository.path());
    m_repository = Repository(m_repository.path());
}

bool Workspace::fetch_wants(const Remote& remote, const std::vector<Want>& wants, const std::string& depth) {
    const auto ids = ids_of(wants);
    if (ids.size() <= Remote::k_most_by_name || !remote.fetch_ids(ids, depth)) {
        remote.fetch(wants, depth);
        return false;
    }
    Refs refs; // So that later fetches can tell upstream what is here.
    for (const auto& id : ids) {
        refs.emplace_hint(refs.end(), k_fetched_prefix + id, id);
    }
    m_repository.add_refs(std::move(refs));
    return true;
}

/// Fetches `needed`, which are some of `wants`. Unless there are very many, it asks by name where a want has
/// one, since not every server takes ids. If a name has moved on and the id did not come with it, `wants` is
/// changed to ask by id, and the Error is transient.
void Workspace::fetch_once(const Remote& remote, std::vector<Want>& wants, std::vector<Want> needed,
                           const std::string& depth) {
    if (needed.empty() || fetch_wants(remote, needed, depth)) {
        return;
    }
    auto fetched = m_repository.refs();
    auto moved = std::move(needed);
    std::erase_if(moved, [&](const Want& want) { return fetched[k_fetched_prefix + want.id] == want.id; });
    if (moved.empty() || (depth.empty() && lacking(moved).empty())) {
        return;
    }
    for (auto& want : wants) {
        want.name = want.id;
    }
    throw util::Error("a ref moved during the fetch", {}, util::Error::Kind::transient);
}

void Workspace::fetch_apart(const Remote& remote, util::Retrier& retrier, std::vector<Want> wants,
                            std::optional<std::uint64_t> depth, const util::Strings& complete_tips) {
    fs::remove_all(m_repository.path() / k_fetched_prefix);
    m_repository.remove_debris();
    m_repository.set_refs(refs_for_complete(complete_tips));
    m_repository.set_shallow({});
    retrier.run([&] { fetch_once(remote, wants, wants, depth ? fmt::format("--depth={}", *depth) : ""); });
}

void Workspace::fetch_more(const Remote& remote, util::Retrier& retrier, std::vector<Want> wants) {
    retrier.run([&] { fetch_once(remote, wants, wants, ""); });
}

bool Workspace::reaches(const util::Strings& ids) const {
    util::Strings arguments = {"rev-list", "--objects", "--quiet", "--stdin"};
    if (m_shallow) {
        arguments.emplace_back("--no-walk");
    } else {
        arguments.insert(arguments.end(), {"--not", "--all"});
    }
    return ids.empty() || succeeds(m_repository, arguments, as_lines(ids));
}

bool Workspace::holds(const util::Strings& ids) const {
    return reaches(ids) && (m_shallow || boundary_under(ids).empty());
}

std::vector<Want> Workspace::lacking(const std::vector<Want>& wants) const {
    const auto present = present_among(m_repository, ids_of(wants)); // Sorted.
    const bool all_whole = reaches(present);
    auto result = wants;
    std::erase_if(result, [&](const auto& want) {
        return std::ranges::binary_search(present, want.id) && (all_whole || reaches({want.id}));
    });
    return result;
}

std::set<std::string> Workspace::boundary_under(const util::Strings& tips) const {
    const auto boundary = m_repository.shallow();
    return reachable_among(m_repository, tips, {boundary.begin(), boundary.end()});
}

void Workspace::fetch(const Remote& remote, util::Retrier& retrier, const std::vector<Want>& wants) {
    auto asked = wants;
    retrier.run([&] {
        // A fetch cannot resume, so on a link that keeps breaking the history comes in steps.
        const bool in_steps =
            retrier.failures() >= k_failures_before_steps || !m_repository.shallow().empty();
        fetch_once(remote, asked, lacking(asked), m_shallow || in_steps ? "--depth=1" : "");
        if (!m_shallow) {
            deepen(remote, retrier, asked);
        }
    });
}

bool Workspace::try_fetch(const Remote& remote, const std::vector<Want>& wants) {
    if (!m_repository.shallow().empty()) {
        return false;
    }
    try {
        fetch_wants(remote, lacking(wants), m_shallow ? "--depth=1" : "");
    } catch (const util::Error&) {
        return false;
    }
    return m_shallow || m_repository.shallow().empty();
}

void Workspace::deepen(const Remote& remote, util::Retrier& retrier, const std::vector<Want>& wants) {
    const auto ids = ids_of(wants);
    std::set<std::string> previous;
    for (auto boundary = boundary_under(ids); !boundary.empty() && boundary != previous;
         previous = std::exchange(boundary, boundary_under(ids))) {
        const auto step = m_step;
        m_step = std::max<std::uint64_t>(step / 4, 1); // For the next attempt, should this one fail.
        fetch_wants(remote, wants,
                    version_at_least(2, 11) ? fmt::format("--deepen={}", step) : "--unshallow");
        m_step = std::min(step * 2, k_largest_step);
        retrier.note_progress();
    }
    // --deepen moves only the boundaries that upstream's refs reach. After this, only upstream's own remain.
    if (!boundary_under(ids).empty()) {
        fetch_wants(remote, wants, "--unshallow");
    }
}

void Workspace::fetch_everything(const Remote& remote, util::Retrier& retrier) {
    retrier.run([&] { remote.fetch_branches_and_tags(m_repository.shallow().empty() ? "" : "--unshallow"); });
}

util::Strings Workspace::boundary_of(const util::Strings& tips) {
    std::set<std::string> candidates;
    if (m_shallow) {
        for (const auto& peeled : peel_to_commits(m_repository, tips)) {
            candidates.insert(peeled.second);
        }
    } else {
        // An abandoned fetch in steps may have left a boundary inside history that is complete.
        const auto own = m_repository.shallow();
        candidates = boundary_under(tips);
        m_repository.set_shallow({});
        if (candidates.empty() ||
            succeeds(m_repository, {"rev-list", "--objects", "--quiet", "--stdin"}, as_lines(tips))) {
            candidates.clear();
        }
        m_repository.set_shallow(own);
    }
    util::Strings boundary;
    for (const auto& [commit, parents] : parents_of(m_repository, {candidates.begin(), candidates.end()})) {
        if (!parents.empty()) {
            boundary.push_back(commit);
        }
    }
    return boundary;
}

} // namespace mirror::git
