#include "mirror/store/store.hpp"

#include "mirror/store/blobs.hpp"

namespace mirror::store {

Store::Store(const util::Path& root) : layout(root), index(layout) {}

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
                   std::any_of(parts.begin(), parts.end(),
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
