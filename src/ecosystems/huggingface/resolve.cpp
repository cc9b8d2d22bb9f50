#include "connection.hpp"
#include "huggingface.hpp"
#include "mirror/git/contents.hpp"
#include "tree.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::ecosystems::huggingface {
namespace {

/// What a hub says of one revision of a repository.
struct Listing {
    std::string commit;
    Tree tree;
    /// The info, and then the tree's pages.
    std::vector<PinnedFile> documents;
    bool is_private = false;
};

/// Not every hub lists its refs, and a pack works without them.
util::Strings refs_at(const Connection& hub, const Repository& repository, const std::string& commit) {
    util::Strings names;
    try {
        const auto object = util::parse_json_object(hub.read(hub.source_of(repository.api("refs"))).text);
        for (const auto* kind : {"branches", "tags"}) {
            for (const auto& ref : util::JsonFields(object).objects(kind)) {
                if (ref.string("targetCommit") == commit && git::is_ref_name(ref.string("ref"))) {
                    names.push_back(ref.string("ref"));
                }
            }
        }
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
    }
    return names;
}

void add_tree(Listing& listing, const Connection& hub, const Repository& repository,
              const model::Entry& entry, PackContext& context) {
    auto url = repository.tree_url(listing.commit);
    for (std::set<std::string> seen; seen.insert(url.query).second;) {
        const auto source = hub.source_of(url);
        const auto page = hub.read(source);
        listing.tree.add_page(page.text);
        listing.documents.push_back(context.document(entry, url, source, page.text));
        listing.documents.back().package =
            tree_package(repository, listing.commit, url, page.head.headers, util::sha256_hex(page.text));
        const auto next = next_page(page.url, page.head.headers);
        if (!next) {
            return;
        }
        url.query = next->query; // A mirror's links may lead to the hub itself.
    }
    throw util::Error("the pages of its list of files go round in a circle", "Try again later.");
}

Listing read_listing(const Connection& hub, const HubSpec& spec, const model::Entry& entry,
                     PackContext& context) {
    const auto& repository = spec.repository;
    const util::Activity activity(context.progress, repository.id + ", listing");
    const auto url = repository.info_url(spec.revision);
    const auto page = hub.read(hub.source_of(url));
    Listing listing;
    auto info = context.document(entry, url, hub.source_of(url), page.text);
    try {
        info.package = info_package(repository, spec.revision, page.text);
        const auto object = util::parse_json_object(page.text);
        listing.is_private = util::JsonFields(object).flag("private");
    } catch (const util::Error& error) {
        throw error.about("the server's answer is not a hub's",
                          "Check the URL, and that nothing on the way wants a login.");
    }
    listing.commit = info.package->attribute(k_commit);
    if (const auto refs = refs_at(hub, repository, listing.commit); !refs.empty()) {
        info.package->attributes[k_refs] = util::join(refs, " ");
    }
    listing.documents.push_back(std::move(info));
    add_tree(listing, hub, repository, entry, context);
    return listing;
}

util::Strings selected_paths(const Tree& tree, const HubSpec& spec, const model::Entry& entry,
                             PackContext& context) {
    // A recording's entry names every file, and matching each against each would take too long.
    std::set<std::string> names;
    util::Strings globs;
    for (const auto& glob : spec.include) {
        const auto* found = tree.find(glob);
        if (found != nullptr && !found->is_folder) {
            names.insert(glob);
        } else {
            globs.push_back(glob);
        }
    }
    util::Strings paths;
    for (const auto& [path, file] : tree.entries) {
        if (!file.is_folder &&
            (spec.include.empty() || names.contains(path) || util::matches_path(globs, path)) &&
            !util::matches_path(spec.exclude, path)) {
            paths.push_back(path);
        }
    }
    if (paths.empty()) {
        throw util::Error(
            tree.entries.empty() ? "it has no files" : "none of its files is selected",
            R"(Check "include" and "exclude". A glob is for the whole path, and * also crosses /.)");
    }
    for (const auto& glob :
         entry.is_anonymous() ? util::Strings() : globs) { // A follow-up's are only guesses.
        if (std::ranges::none_of(tree.entries,
                                 [&](const auto& item) { return util::matches_path({glob}, item.first); })) {
            context.progress.warn(
                fmt::format("{}: no file of {} matches \"{}\"", entry.where, spec.repository.id, glob));
        }
    }
    return paths;
}

void require_blob_id(const util::FileSlice& content, const std::string& expected) {
    util::Hasher hasher("sha1");
    hasher.update(fmt::format("blob {}{}", content.length, '\0'));
    content.copy_to([&](std::string_view bytes) { hasher.update(bytes); });
    if (const auto found = hasher.finish_hex(); found != expected) {
        throw util::Error(fmt::format("digest mismatch: expected the git blob {}, got {}", expected, found),
                          k_wrong_digest_remedy);
    }
}

PinnedFile file_of(const Connection& hub, const Repository& repository, const Listing& listing,
                   const std::string& path) {
    const auto& listed = listing.tree.entries.at(path);
    const bool is_lfs = !listed.sha256.empty();
    if (!is_plain_path(path) || !(is_lfs ? util::is_lower_hex(listed.sha256, util::digest_length("sha256"))
                                         : git::is_object_id(listed.oid))) {
        throw util::Error(fmt::format("the hub lists \"{}\" with an unusable path or digest", path),
                          "Leave it out with \"exclude\".");
    }
    PinnedFile file;
    file.urls = {repository.file_url(listing.commit, path)};
    file.sources = {hub.source_of(file.urls[0])};
    file.label = fmt::format("{}/{}", repository.id, path);
    file.package = {k_name, repository.file_package(path), listing.commit, listed.etag()};
    file.size = listed.size;
    if (is_lfs) {
        file.pins = {{"sha256", listed.sha256}};
    } else {
        file.check = [oid = listed.oid](const util::FileSlice& content) { require_blob_id(content, oid); };
    }
    file.authorize = [headers = hub.headers_for(file.sources[0])](bool /*was_refused*/) { return headers; };
    return file;
}

std::vector<PinnedFile> files_of(const Connection& hub, const HubSpec& spec, const Listing& listing,
                                 const model::Entry& entry, PackContext& context) {
    const auto& repository = spec.repository;
    if (!spec.commit.empty() && spec.commit != listing.commit) {
        throw util::Error(
            fmt::format("{} is at the commit {}, not {}", spec.revision, listing.commit, spec.commit),
            R"(If you trust the new one, change "commit". For the old one, remove "revision".)");
    }
    const auto paths = selected_paths(listing.tree, spec, entry, context);
    // Anyone may have a gated model's card and licence, so the largest other file tells.
    const auto telling = std::ranges::max(paths, {}, [&](const auto& path) {
        const auto name = util::to_lower(path);
        return std::pair(!name.ends_with(".md") && !util::contains(name, "licen"),
                         listing.tree.entries.at(path).size);
    });
    const auto probed = repository.file_url(listing.commit, telling);
    const bool is_gated = !listing.documents[0].package.value().attribute(k_gated).empty();
    const bool needs_login = hub.needs_login_for(probed) ||
                             (is_gated && hub.headers_for(hub.source_of(probed)).has("Authorization"));

    auto files = listing.documents;
    if (needs_login && !listing.is_private && !context.is_for_cache) {
        files[0].package.value().attributes[k_gated] = "true";
        context.progress.warn(fmt::format(
            "{} is gated. Whoever gets the bundle has it without accepting its licence.", repository.id));
    }
    files.reserve(files.size() + paths.size());
    for (const auto& path : paths) {
        files.push_back(file_of(hub, repository, listing, path));
    }
    const auto source = hub.source_of(probed);
    const bool is_taken_on_trust = probed.is_https() && !source.is_https() && hub.is_on_endpoint(source);
    if (is_taken_on_trust) {
        context.progress.warn(
            fmt::format("{} comes from HF_ENDPOINT over plain http, where others can change it. "
                        "It is pinned as it comes.",
                        repository.id));
    }
    for (auto& file : files) {
        static_cast<model::Entry&>(file) = entry;
        file.is_pinned_as_it_comes = is_taken_on_trust;
        file.credentials = needs_login || listing.is_private;
    }
    return files;
}

} // namespace

std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context) {
    std::vector<PinnedFile> files;
    // Entries for one revision share a listing, since a branch could move between them.
    std::map<std::pair<std::string, model::Access>, Listing> listings;
    for (const auto& entry : entries) {
        const auto& spec = dynamic_cast<const HubSpec&>(*entry.spec);
        const auto name =
            spec.repository.page().str() + (spec.revision == k_default_revision ? "" : '@' + spec.revision);
        context.attempt(entry, name, [&] {
            const Connection hub(spec.repository, entry.access, context);
            const std::pair key(name, entry.access);
            if (!listings.contains(key)) {
                listings.emplace(key, read_listing(hub, spec, entry, context));
            }
            util::append(files, files_of(hub, spec, listings.at(key), entry, context));
        });
    }
    return files;
}

} // namespace mirror::ecosystems::huggingface
