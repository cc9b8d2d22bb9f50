#include "mirror/git/delta.hpp"

#include "mirror/git/history.hpp"

#include <unordered_set>

namespace mirror::git {
namespace {

using Ids = std::set<std::string>;

/// The base only lets an import refuse early, so a sample is enough. The import checks everything later.
constexpr std::size_t k_most_in_base = 32;

std::string id_in(std::string_view line) {
    return std::string(util::cut(line, " ").before);
}

/// Visits "ID PATH" for each of `ids` and all that is in their trees, without going on to parents.
void list_objects(const Repository& repository, const util::Strings& ids, const util::Sink& on_line) {
    if (!ids.empty()) {
        repository.run_lines({"rev-list", "--objects", "--no-walk", "--stdin"}, as_lines(ids), on_line);
    }
}

Ids commits_present(const Repository& repository) {
    Ids commits;
    const util::Strings arguments = {"cat-file", "--batch-all-objects",
                                     "--batch-check=%(objectname) %(objecttype)"};
    repository.run_lines(arguments, {}, [&](std::string_view line) {
        if (line.ends_with(" commit")) {
            commits.insert(id_in(line));
        }
    });
    return commits;
}

/// The commits that both machines have.
Ids commits_shared(const Repository& repository, const PeerObjects& peer) {
    const auto present = commits_present(repository);
    Ids shared;
    std::ranges::set_intersection(present, peer.commits, std::inserter(shared, shared.end()));
    if (peer.outlines.empty()) {
        return shared;
    }
    const auto parents = parents_of(repository, {present.begin(), present.end()});
    for (const auto& outline : peer.outlines) {
        const Ids boundary(outline.shallow.begin(), outline.shallow.end());
        auto pending = outline.shallow;
        for (const auto& peeled : peel_to_commits(repository, outline.tips())) {
            pending.push_back(peeled.second);
        }
        for (Ids seen; !pending.empty();) {
            const auto commit = parents.find(pending.back());
            pending.pop_back();
            if (commit != parents.end() && seen.insert(commit->first).second) {
                shared.insert(commit->first);
                if (!boundary.contains(commit->first)) {
                    pending.insert(pending.end(), commit->second.begin(), commit->second.end());
                }
            }
        }
    }
    return shared;
}

struct Frontier {
    /// The commits and tags that the peer lacks.
    util::Strings fresh;
    /// Parents of `fresh` commits that the peer has.
    util::Strings edges;
    util::Strings held_tips;
    /// The oldest commit that the peer has. A shallow copy would lack it.
    std::string oldest;
};

Frontier find_frontier(const Repository& repository, const util::Strings& tips, const Ids& shared,
                       const Ids& objects) {
    Frontier frontier;
    for (const auto& tip : tips) {
        (shared.contains(tip) || objects.contains(tip) ? frontier.held_tips : frontier.fresh).push_back(tip);
    }
    Ids edges;
    repository.run_lines({"rev-list", "--parents", "--stdin"}, as_lines(tips), [&](std::string_view line) {
        const auto ids = util::words(line);
        if (shared.contains(ids.at(0))) {
            frontier.oldest = ids[0];
            return;
        }
        frontier.fresh.push_back(ids[0]);
        for (auto parent = ids.begin() + 1; parent != ids.end(); ++parent) {
            if (shared.contains(*parent) && edges.insert(*parent).second) {
                frontier.edges.push_back(*parent);
            }
        }
    });
    return frontier;
}

/// The lines of `list_objects` for what is to be sent, and the id of one object that is not.
struct ObjectsToSend {
    std::string lines;
    std::string left_out;
};

ObjectsToSend objects_to_send(const Repository& repository, const util::Strings& fresh, const Ids& shared,
                              const Ids& objects) {
    util::Strings candidates;
    std::unordered_set<std::string> lacking;
    list_objects(repository, fresh, [&](std::string_view line) {
        candidates.emplace_back(line);
        if (!objects.contains(id_in(line))) {
            lacking.insert(id_in(line));
        }
    });
    try {
        if (!lacking.empty()) {
            list_objects(repository, {shared.begin(), shared.end()},
                         [&](std::string_view line) { lacking.erase(id_in(line)); });
        }
    } catch (const util::Error& error) {
        // Damage to some other snapshot's commits only means that more is sent.
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
    }
    ObjectsToSend to_send;
    for (const auto& line : candidates) {
        if (lacking.contains(id_in(line))) {
            to_send.lines.append(line).push_back('\n');
        } else if (to_send.left_out.empty()) {
            to_send.left_out = id_in(line);
        }
    }
    return to_send;
}

/// The trees of the shared commits that are likely to be nearest to a shallow boundary.
util::Strings trees_near(const Repository& repository, const util::Strings& boundary, const Ids& shared) {
    util::Strings parents;
    for (const auto& commit : parents_of(repository, boundary)) {
        std::ranges::copy_if(commit.second, std::back_inserter(parents),
                             [&](const auto& parent) { return shared.contains(parent); });
    }
    auto ends = shared;
    for (const auto& commit : parents_of(repository, {shared.begin(), shared.end()})) {
        for (const auto& parent : commit.second) {
            ends.erase(parent);
        }
    }
    // For each commit, newest first, this prints "commit", its id and its tree.
    const auto words = util::words(
        repository.run({"rev-list", "--no-walk", "--format=%T", "--stdin"},
                       as_lines(parents.empty() ? util::Strings(ends.begin(), ends.end()) : parents)));
    util::Strings trees;
    for (std::size_t i = 2; i < words.size() && trees.size() < std::max<std::size_t>(parents.size(), 1);
         i += 3) {
        trees.push_back(words[i]);
    }
    return trees;
}

} // namespace

void PeerObjects::add(Repository& repository, const Contents& contents) {
    repository.set_shallow(contents.shallow);
    const auto tips = contents.tips();
    const auto history = util::words(repository.run({"rev-list", "--stdin"}, as_lines(tips)));
    commits.insert(history.begin(), history.end());

    // Listing every object would take many megabytes. The next version is probably close to these commits.
    auto likely_bases = contents.pins;
    likely_bases.insert(likely_bases.end(), contents.shallow.begin(), contents.shallow.end());
    likely_bases.insert(likely_bases.end(), {contents.head, history.at(0)});
    const auto note = [&](std::string_view line) {
        if (auto id = id_in(line); !commits.contains(id)) {
            objects.insert(std::move(id));
        }
    };
    list_objects(repository, likely_bases, note);
    std::ranges::for_each(tips, note);
}

Difference find_difference(Repository& repository, const Contents& contents, const PeerObjects& peer) {
    repository.set_shallow(contents.shallow);
    const auto shared = commits_shared(repository, peer);
    auto objects = peer.objects;
    for (const auto& outline : peer.outlines) {
        const auto tips = outline.tips();
        objects.insert(tips.begin(), tips.end());
    }
    auto frontier = find_frontier(repository, contents.tips(), shared, objects);
    const auto to_send = objects_to_send(repository, frontier.fresh, shared, objects);
    if (frontier.edges.empty() && !shared.empty() && !to_send.lines.empty() && !contents.shallow.empty()) {
        // A shallow commit has no parent to serve as a delta base.
        frontier.edges = trees_near(repository, contents.shallow, shared);
    }

    Difference difference = {frontier.edges, {}};
    difference.base.insert(difference.base.end(), frontier.held_tips.begin(), frontier.held_tips.end());
    difference.base.resize(std::min(difference.base.size(), k_most_in_base));
    if (!frontier.oldest.empty()) {
        util::add_once(difference.base, frontier.oldest);
    }
    if (difference.base.empty() && !to_send.left_out.empty()) {
        difference.base.push_back(to_send.left_out);
    }
    if (!to_send.lines.empty()) {
        difference.listing = as_lines(frontier.edges, "-") + to_send.lines;
    }
    return difference;
}

void stream_thin_pack(const Repository& repository, const Difference& difference, const util::Sink& sink) {
    repository.run({"pack-objects", "--quiet", "--delta-base-offset", "--stdout"}, difference.listing, sink);
}

} // namespace mirror::git
