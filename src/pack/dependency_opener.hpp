#pragma once

#include "context.hpp"
#include "mirror/scan/build.hpp"

namespace mirror::pack {

/// A tree that is being scanned.
struct ScannedSource {
    std::string name;
    model::Access access;
    bool is_shallow = false;
    bool is_optional = false;

    /// Makes an entry that the scan found one of this source's.
    void adopt(model::Entry& entry) const;
};

/// Fetches the dependencies that the scan of a build goes into, so that the pack need not fetch them again.
class DependencyOpener {
public:
    /// An entry of the manifest takes the place of what a scan finds at its URL.
    DependencyOpener(Context& context, const model::Manifest& named, const model::Manifest& selected)
        : m_context(context), m_named(named), m_selected(selected) {}

    /// As scan::Open.
    std::optional<scan::Tree> open(const scan::Download& download, const ScannedSource& source);
    /// The scan goes on after any error, so one that ends the pack waits for this.
    void throw_if_failed() const;
    /// Takes out of `found` the repositories that have been fetched, and reports the files that could not be.
    void settle(model::Manifest& found);

private:
    std::optional<scan::Tree> open_file(model::FileEntry entry);
    std::optional<scan::Tree> open_repository(model::GitEntry entry);

    Context& m_context;
    const model::Manifest& m_named;
    const model::Manifest& m_selected;
    std::optional<util::Error> m_failure;
    /// By URL.
    std::map<std::string, util::Error> m_lost_files;
    /// As they were asked for.
    std::vector<model::GitEntry> m_repositories;
};

} // namespace mirror::pack
