#include "mirror/store/store.hpp"

#include "layout.hpp"
#include "mirror/util/folder.hpp"
#include "rows.hpp"

#include <fmt/core.h>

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
    const auto outside = check == Check::on_read ? mounted() : nullptr;
    auto content = outside ? outside->open(sha256, size) : std::nullopt;
    return content ? std::move(*content) : m_blobs.open(m_layout.blob_of(sha256, size), check);
}

util::File StoredContent::take_file(const std::string& sha256) const {
    const auto path = m_layout.blob(sha256);
    chmod(path.c_str(), 0600);
    auto file = util::File::open(path, O_RDWR);
    fs::remove(path);
    return file;
}

void StoredContent::mount(std::shared_ptr<MountedContent> content) {
    const std::scoped_lock lock(m_mutex);
    m_mounted = std::move(content);
}

std::shared_ptr<MountedContent> StoredContent::mounted() const {
    const std::scoped_lock lock(m_mutex);
    return m_mounted;
}

std::vector<util::Path>
StoredContent::git_objects_of(const std::vector<Held<model::Repository>>& rows) const {
    std::set<util::Path> folders;
    const auto outside = mounted();
    for (const auto& row : rows) {
        const auto key = row.item.key();
        const auto own =
            outside && is_bundle_slot(row.slot) ? outside->git_objects(key) : std::vector{git_objects(key)};
        folders.insert(own.begin(), own.end());
    }
    return {folders.begin(), folders.end()};
}

bool StoredContent::has_file(const std::string& sha256) const {
    return fs::exists(m_layout.blob(sha256));
}

util::Path StoredContent::git_objects(const std::string& repository_key) const {
    return m_layout.objects(repository_key);
}

Store::Store(const util::Path& root, const util::OnWarning& on_warning)
    : m_layout(std::make_shared<Layout>(root)), index(layout, on_warning), cache(layout, on_warning) {}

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
