#include "mirror/store/store.hpp"

#include "layout.hpp"
#include "mirror/util/folder.hpp"
#include "rows.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace mirror::store {

namespace {

std::string packs_version(const util::Path& objects) {
    struct stat status {};
    stat((objects / "pack").c_str(), &status);
    return util::version_of(status);
}

} // namespace

util::Strings peek_slots(const util::Path& root) {
    util::Strings slots;
    if (const auto file = root / "index.db"; fs::exists(file) && !fs::is_empty(file)) {
        Database database(file);
        for (const auto& [id, slot] : slots_in(database)) {
            slots.push_back(slot);
        }
    }
    return slots;
}

Content StoredContent::open(const std::string& sha256, std::uint64_t size, Check check) {
    std::vector<Content> copies;
    if (check == Check::on_read) {
        for (const auto& mounted : m_mounted.items()) {
            util::append(copies, mounted->copies_of(sha256, size));
        }
    }
    const auto blob = m_layout.blob_of(sha256, size);
    if (copies.empty()) {
        return m_remote != nullptr ? m_remote->open(blob, check, m_blobs) : m_blobs.open(blob, check);
    }
    // Damage to one bundle must not fail another's file that has the same content.
    if (access(blob.path.c_str(), R_OK) == 0) {
        damage_found_by([&] { copies.push_back(m_blobs.open(blob, check)); });
    }
    for (std::size_t i = 1; i < copies.size(); ++i) {
        copies[0].checked->add_spare(copies[i].checked);
    }
    return copies[0];
}

util::File StoredContent::take_file(const std::string& sha256) const {
    const auto path = m_layout.blob(sha256);
    chmod(path.c_str(), 0600);
    auto file = util::File::open(path, O_RDWR);
    fs::remove(path);
    return file;
}

std::vector<util::Path>
StoredContent::git_objects_of(const std::vector<Held<model::Repository>>& rows) const {
    std::set<util::Path> folders;
    const auto mounts = m_mounted.items();
    for (const auto& row : rows) {
        const auto key = row.item.key();
        const auto mounted = std::ranges::find_if(
            mounts, [&](const auto& each) { return util::has(each->slots(), row.slot); });
        const auto own =
            mounted != mounts.end() ? (*mounted)->git_objects(key) : std::vector{git_objects_for(row.item)};
        folders.insert(own.begin(), own.end());
    }
    return {folders.begin(), folders.end()};
}

std::vector<LeasedObjects>
StoredContent::lease_git_objects(const std::vector<Held<model::Repository>>& rows) const {
    if (m_remote == nullptr) {
        return {};
    }
    std::map<std::string, std::vector<model::BucketPack>> by_key;
    for (const auto& row : rows) {
        util::append(by_key[row.item.key()], row.item.bucket_packs);
    }
    std::vector<LeasedObjects> leases;
    leases.reserve(by_key.size());
    for (const auto& [key, packs] : by_key) {
        leases.push_back(m_remote->git_objects(key, &packs));
    }
    return leases;
}

bool StoredContent::has_file(const std::string& sha256) const {
    return fs::exists(m_layout.blob(sha256));
}

util::Path StoredContent::git_objects(const std::string& repository_key) const {
    return m_remote != nullptr ? m_remote->git_objects(repository_key, nullptr).folder
                               : m_layout.objects(repository_key);
}

util::Path StoredContent::git_objects_for(const model::Repository& repository) const {
    return m_remote != nullptr ? m_remote->git_objects(repository.key(), &repository.bucket_packs).folder
                               : git_objects(repository.key());
}

Store::Store(const util::Path& root, const util::OnWarning& on_warning, Remote* bucket)
    : m_layout(std::make_shared<Layout>(root)), remote(bucket), index(layout, on_warning),
      cache(layout, on_warning, bucket) {}

const util::Path& Store::root() const {
    return layout.root();
}

util::FileLock Store::hold_content() const {
    return layout.lock_content(util::FileLock::Mode::shared);
}

std::function<std::uint64_t()> Store::size_meter() const {
    return [own = m_layout] {
        return util::size_on_disk(own->blobs()) + util::size_on_disk(own->repositories());
    };
}

std::string Store::view_version(const std::vector<Held<model::Repository>>& held,
                                const std::optional<CachedRepository>& cached) const {
    auto version = cached ? cached->revision + packs_version(cached->folder / "objects") : "";
    for (const auto& row : held) {
        version += fmt::format(" {} {}", row.id, packs_version(layout.objects(row.item.key())));
    }
    return version;
}

std::optional<model::File> Store::find_file(const util::Url& url, const Scope& scope,
                                            const HeaderOf& header_of) {
    const auto candidates = index.files_like(url, scope);
    const auto* chosen = choose_file(candidates, url, header_of);
    return chosen != nullptr ? std::optional(chosen->item) : std::nullopt;
}

std::unique_ptr<git::View> Store::make_view(const std::vector<Held<model::Repository>>& held,
                                            const std::optional<CachedRepository>& cached,
                                            const util::Path& scratch) const {
    auto folders = content.git_objects_of(held);
    auto parts = contents_of(held);
    if (cached) {
        auto upstream = cached->record.contents;
        std::erase_if(upstream.refs, [&](const auto& ref) {
            return ref.first.starts_with(git::k_tag_prefix) &&
                   std::ranges::any_of(parts,
                                       [&](const auto& part) { return part.refs.contains(ref.first); });
        });
        parts.push_back(std::move(upstream));
        folders.push_back(cached->folder / "objects");
    }
    try {
        return std::make_unique<git::View>(scratch, folders, parts);
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local || held.empty()) {
            throw;
        }
        throw damaged(held[0].item.urls.at(0), error.what());
    }
}

} // namespace mirror::store
