#include "repository.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/git/exact_packs.hpp"
#include "mirror/git/history.hpp"
#include "mirror/git/protocol.hpp"
#include "mirror/git/view.hpp"
#include "mirror/util/jobs.hpp"

#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace mirror::record {
namespace {

/// The most refs to fetch only because they were listed. Commands hardly use a longer list ref by ref.
constexpr std::size_t k_most_listed_refs = 200;

using IdSet = std::unordered_set<std::string_view>;

bool is_branch_or_tag(std::string_view name) {
    return name.starts_with(git::k_branch_prefix) || name.starts_with(git::k_tag_prefix);
}

} // namespace

git::Remote Repository::remote(const std::stop_token& stop, git::Remote::OnProgress on_progress) const {
    git::Remote remote(m_objects, m_record.origin, stop, std::move(on_progress));
    if (!m_authorization.empty()) {
        remote.add_header("Authorization: " + m_authorization);
    }
    return remote;
}

const git::Listing& Repository::list(const Source& source, const std::stop_token& stop) {
    for (auto url = source.spellings.begin(); !m_listing; ++url) {
        m_record.urls = {source.spellings.front().str()};
        m_record.origin = url->str();
        m_authorization = source.authorization;
        try {
            m_listing = remote(stop).list({"refs/*"});
        } catch (const util::Error&) {
            if (url + 1 == source.spellings.end()) {
                throw;
            }
        }
    }
    return *m_listing;
}

void Repository::note_shown(const util::Strings& prefixes) {
    for (const auto& ref : git::refs_matching(*m_listing, prefixes)) {
        m_shown.insert(m_shown.end(), ref.first);
        if (util::has(prefixes, ref.first)) {
            m_named.insert(ref.first);
            m_is_described = false;
        }
    }
}

void Repository::note_listed(const util::Strings& prefixes) {
    note_shown(prefixes);
    // A clone or a fetch also asks for HEAD, or for a name.
    if (std::ranges::all_of(prefixes, [](const auto& prefix) {
            return prefix == git::k_branch_prefix || prefix == git::k_tag_prefix;
        })) {
        for (const auto& ref : git::refs_matching(*m_listing, prefixes)) {
            m_listed.insert(ref.first);
        }
    }
}

std::shared_ptr<const git::View> Repository::prepare_for(const git::UploadRequest& request,
                                                         const std::stop_token& stop) {
    auto wants = request.wants;
    // A partial clone comes back for trees and blobs, which were fetched with their commits.
    const auto types = git::object_types(m_objects, wants);
    std::erase_if(wants, [&](const auto& id) {
        const auto type = types.find(id);
        return type != types.end() && (type->second == "blob" || type->second == "tree");
    });
    // No mirror can serve a partial clone of a whole history from a repository that is shallow anywhere.
    if (request.filtered && !request.knows_of_shallow && !wants.empty()) {
        m_needs_whole_history = true;
        const std::set<std::string> asked(wants.begin(), wants.end());
        for (const auto& fetched : m_depths) {
            if (!asked.contains(fetched.first)) {
                wants.push_back(fetched.first);
            }
        }
    }
    const auto depth = m_needs_whole_history ? k_whole : request.depth.value_or(k_whole);
    std::erase_if(wants, [&](const auto& id) { return m_depths.contains(id) && m_depths.at(id) >= depth; });
    if (!wants.empty()) {
        fetch(wants, depth, stop);
        m_view.reset();
    }
    if (!m_view && !m_parts.empty()) {
        describe();
        if (m_parts.size() == 1 && m_record.contents.shallow.empty()) {
            // Its pack may then go to the client as it is, and `finish` need not check again.
            git::check_and_note(m_objects, m_record.contents);
        }
        m_view = std::make_shared<git::View>(m_objects.path(), std::vector{m_objects.objects()},
                                             std::span(&m_record.contents, 1));
    }
    return m_view;
}

void Repository::fetch(const util::Strings& ids, Depth depth, const std::stop_token& stop) {
    m_is_described = false;
    util::Strings complete_tips;
    for (const auto& earlier : m_parts) {
        if (earlier.shallow.empty()) {
            complete_tips.insert(complete_tips.end(), earlier.pins.begin(), earlier.pins.end());
        }
    }
    util::Activity activity(m_progress, address::redact_text(m_record.origin), 0);
    const auto upstream =
        remote(stop, [&](std::uint64_t bytes, std::uint64_t total) { activity.advance(bytes, total); });
    util::Retrier retrier(stop, [](const util::Error&) {}); // The last failure is reported.
    m_workspace.fetch_apart(upstream, retrier, wants_for(ids),
                            depth == k_whole ? std::nullopt : std::optional(depth), complete_tips);

    // The first is nearly always a commit, which spares looking up thousands.
    if (git::peel_to_commits(m_objects, {ids.front()}).empty() &&
        git::peel_to_commits(m_objects, ids).empty()) {
        throw util::Error("a tree or a blob cannot be recorded without its commit",
                          "Clone the repository anew under `mirror record`.");
    }
    git::Contents part;
    part.head = ids.front();
    part.pins = ids;
    const auto tags = tags_into(ids);
    m_workspace.fetch_more(upstream, retrier, wants_for(tags));
    part.pins.insert(part.pins.end(), tags.begin(), tags.end());
    part.shallow = m_objects.shallow();
    m_parts.push_back(std::move(part));
    for (const auto& id : ids) {
        m_depths.insert_or_assign(m_depths.end(), id, depth);
    }
}

std::vector<git::Want> Repository::wants_for(const util::Strings& ids) const {
    std::unordered_map<std::string_view, std::string_view> names = {{m_listing->head, "HEAD"}};
    for (const auto& [name, id] : m_listing->refs) {
        names.emplace(id, name);
    }
    std::vector<git::Want> wants;
    for (const auto& id : ids) {
        const auto name = names.find(id);
        wants.push_back({name != names.end() ? std::string(name->second) : id, id});
    }
    return wants;
}

/// The annotated tags that git sends along with a history, unasked.
util::Strings Repository::tags_into(const util::Strings& tips) {
    const IdSet fetched(tips.begin(), tips.end());
    std::vector<std::pair<std::string, std::string>> others;
    std::set<std::string> tagged;
    for (const auto& [name, commit] : m_listing->peeled) {
        if (const auto tag = m_listing->refs.find(name);
            tag != m_listing->refs.end() && !fetched.contains(tag->second)) {
            others.emplace_back(tag->second, commit);
            tagged.insert(commit);
        }
    }
    const auto reached = git::reachable_among(m_objects, tips, tagged);
    util::Strings tags;
    for (const auto& [tag, commit] : others) {
        if (reached.contains(commit)) {
            tags.push_back(tag);
        }
    }
    return tags;
}

/// Keeps every branch and tag whose history is held, since a client that already had one never asked for it.
void Repository::describe() {
    if (m_is_described) {
        return;
    }
    const auto tips = git::unite_history(m_objects, m_parts);
    IdSet held(tips.begin(), tips.end());
    std::set<std::string> others;
    const auto add_unless_held = [&](const std::string& id) {
        if (!held.contains(id)) {
            others.insert(id);
        }
    };
    add_unless_held(m_listing->head);
    for (const auto& ref : m_listing->refs) {
        add_unless_held(ref.second);
    }
    const auto ancestors = git::reachable_among(m_objects, tips, others);
    held.insert(ancestors.begin(), ancestors.end());

    auto& contents = m_record.contents = {};
    IdSet unnamed(tips.begin(), tips.end());
    for (const auto& [name, id] : m_listing->refs) {
        if (held.contains(id) &&
            (is_branch_or_tag(name) || m_named.contains(name) || m_depths.contains(id))) {
            contents.refs.emplace_hint(contents.refs.end(), name, id);
            unnamed.erase(id);
        }
    }
    for (const auto& peeled : git::peel_to_commits(m_objects, {unnamed.begin(), unnamed.end()})) {
        contents.pins.push_back(peeled.second);
    }
    contents.default_branch = m_listing->default_branch;
    // If upstream's HEAD was not fetched, mark it as a submodule, so that another snapshot's real HEAD wins.
    contents.submodule = !held.contains(m_listing->head);
    contents.head = contents.submodule ? git::peel_to_commits(m_objects, m_parts.front().pins).begin()->second
                                       : m_listing->head;
    if (contents.submodule) { // A substitute HEAD must not pose as the default branch.
        contents.default_branch = git::pin_branch(contents.head);
        for (const auto& [name, id] : contents.refs) {
            if (name.starts_with(git::k_branch_prefix) && id == contents.head) {
                contents.default_branch = name.substr(git::k_branch_prefix.size());
            }
        }
    }
    if (const auto boundary = m_objects.shallow(); !boundary.empty()) {
        const auto reached =
            git::reachable_among(m_objects, contents.tips(), {boundary.begin(), boundary.end()});
        contents.shallow.assign(reached.begin(), reached.end());
    }
    m_is_described = true;
}

/// A replay can list only refs whose commits it holds.
void Repository::fetch_listed() {
    if (!m_parts.empty()) {
        describe();
    }
    const auto& names = m_parts.empty() ? m_shown : m_listed;
    const auto& held = m_record.contents;
    std::set<std::string> ids;
    for (const auto& [name, id] : git::refs_matching(*m_listing, {})) {
        if (names.contains(name) && !held.refs.contains(name) && id != held.head &&
            (name == "HEAD" || is_branch_or_tag(name) || m_named.contains(name))) {
            ids.insert(id);
        }
    }
    m_has_lost_refs = ids.size() > k_most_listed_refs;
    if (m_has_lost_refs || ids.empty()) {
        ids.clear();
        if (m_parts.empty() && !m_listing->head.empty()) { // A snapshot needs a head.
            ids.insert(m_listing->head);
        }
    }
    if (!ids.empty()) {
        fetch({ids.begin(), ids.end()}, m_needs_whole_history ? k_whole : 1, {});
    }
}

std::optional<model::Repository> Repository::finish(store::Insertion& insertion) {
    fetch_listed();
    if (m_parts.empty()) {
        return std::nullopt;
    }
    describe();
    m_record.credentials = m_listing->credentials || !m_authorization.empty();
    git::check_and_note(m_objects, m_record.contents);
    insertion.add_objects(m_objects, m_record);
    return m_record;
}

} // namespace mirror::record
