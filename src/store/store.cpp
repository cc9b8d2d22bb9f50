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
    return m_blobs.open({m_layout.blob(sha256), sha256, size}, check);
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

util::FileLock Store::hold_unpacked() const {
    return util::FileLock::acquire(layout.unpacked_lock(), util::FileLock::Mode::shared);
}

std::function<std::uint64_t()> Store::size_meter() const {
    return [own = m_layout] {
        return util::size_on_disk(own->blobs()) + util::size_on_disk(own->repositories());
    };
}

std::optional<std::string> Store::read_note(const std::string& name) const {
    return util::try_read_file(layout.temporary() / name);
}

void Store::write_note(const std::string& name, std::string_view text) const {
    util::write_file(layout.temporary() / name, text);
    layout.give_to_owner(layout.temporary() / name);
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
    std::set<util::Path> folders;
    for (const auto& row : held) {
        folders.insert(layout.objects(row.item.key()));
    }
    auto parts = contents_of(held);
    if (cached) {
        auto upstream = cached->record.contents;
        std::erase_if(upstream.refs, [&](const auto& ref) {
            return ref.first.starts_with(git::k_tag_prefix) &&
                   std::ranges::any_of(parts,
                                       [&](const auto& part) { return part.refs.contains(ref.first); });
        });
        parts.push_back(std::move(upstream));
        folders.insert(cached->folder / "objects");
    }
    try {
        return std::make_unique<git::View>(scratch, std::vector(folders.begin(), folders.end()), parts);
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local || held.empty()) {
            throw;
        }
        throw damaged(held[0].item.urls.at(0), error.what());
    }
}

} // namespace mirror::store
