#pragma once

#include "mirror/ecosystems/ecosystem.hpp"

namespace mirror::ecosystems::cargo {

/// The name of this ecosystem's row.
constexpr const char* k_name = "cargo";
/// An attribute: the crate's line in upstream's index.
constexpr const char* k_record = "record";

model::Package make_package(std::string_view name, std::string_view version);
/// crates/NAME/VERSION/download, or NAME-VERSION.crate. The name is as the URL spells it.
std::optional<model::Package> crate_at(const util::Url& url);

/// The path of a crate's file under an index's root, such as "se/rd/serde".
std::string index_file_of(std::string_view name);

/// One line of such a file.
struct IndexLine {
    std::string name;
    std::string version;
    std::string sha256;
    std::string text;

    /// `config` is the text of the index's config.json.
    std::string download_url(std::string_view config) const;
};
/// Throws if a line is not JSON.
std::vector<IndexLine> parse_index_file(std::string_view text);

std::optional<Answer> answer(const IndexRequest& request);

/// The index that cargo's settings, for a project in `project`, put in the default registry's place.
std::string default_index_for(const model::Entry& entry, const util::Path& project);
std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context);
std::vector<PinnedFile> resolve_cargo_lock(const LockFile& lock, PackContext& context);

} // namespace mirror::ecosystems::cargo
