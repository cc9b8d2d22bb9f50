#pragma once

#include "mirror/ecosystems/pypi/resolver.hpp"

#include <mutex>

namespace mirror::ecosystems::pypi {

/// Looks up files on indexes and in the places of --find-links. Safe to use from several threads.
class Catalog {
public:
    explicit Catalog(PackContext& context) : m_context(context) {}

    /// Every file of a project, each with its `package`. The places must have their index set.
    std::vector<PinnedFile> files_of(const Scope& scope, const std::string& project);

    /// The files that pip would install for a release, each with the targets that need it. Throws if a target
    /// has none.
    std::vector<std::pair<PinnedFile, Targets>> pick(const Release& release);

    /// The newest version that meets the need on the scope's one target, if it has no wheel for that.
    std::optional<std::string> newest_unbuilt(const Scope& scope, const Requirement& need);

private:
    using Files = std::shared_ptr<const std::vector<PinnedFile>>;

    /// `source` is as model::Package has it. The files have no entry's keys.
    Files read_page(const util::Url& url, const std::string& source, model::Access access);

    PackContext& m_context;
    std::mutex m_mutex;
    /// A page for --find-links may be large, and is needed for every project.
    std::map<std::pair<std::string, model::Access>, Files> m_flat_pages;
};

/// A file that is not behind a page.
PinnedFile file_at(const model::Entry& entry, const util::Url& url, util::Digests pins,
                   const std::string& filename = {});

/// Makes the file match one of `hashes`, each "ALGORITHM:HEX", if there are any.
void require_any_hash(PinnedFile& file, const util::Strings& hashes);

/// As model::Package::source has it.
std::string source_of(util::Url index);

/// The error for a release that has no file for a target.
util::Error no_fitting_file(const Target& target, const std::string& requires_python = {});

} // namespace mirror::ecosystems::pypi
