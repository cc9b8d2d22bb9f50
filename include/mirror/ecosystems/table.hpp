#pragma once

#include "mirror/ecosystems/ecosystem.hpp"
#include "mirror/net/policy/rules.hpp"

namespace mirror::ecosystems {

// The table of ecosystems, and the questions that other areas put to all its rows.

std::span<const Ecosystem* const> all();
/// Null for a name that this program does not know, as a later one's bundle may have.
const Ecosystem* find(std::string_view name);
/// Its title, or else its name.
std::string title_of(std::string_view name);

/// For `model::load_manifest`.
std::span<const model::PackageTable> package_tables();
std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context);

policy::UrlClass classify(const util::Url& url);
/// True for what a client asks for as a matter of routine and does without. It gets a 404, but is no miss.
bool is_routine_probe(const util::Url& url);

std::optional<model::Package> identify(const std::string& filename, const util::FileSlice& content);
std::optional<model::Purl> purl_of(const model::File& file);

struct IndexMatch {
    const Ecosystem& ecosystem;
    IndexPath path;
};
std::optional<IndexMatch> match_index(const util::Url& url);
/// True for an index page that a mirror makes from the packages that it holds, and so need not keep.
bool is_generated_page(const util::Url& url);

} // namespace mirror::ecosystems
