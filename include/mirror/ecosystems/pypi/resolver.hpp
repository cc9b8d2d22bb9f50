#pragma once

#include "mirror/ecosystems/lock_file.hpp"
#include "mirror/ecosystems/pypi/entry.hpp"
#include "mirror/ecosystems/pypi/requirement.hpp"

namespace mirror::ecosystems::pypi {

/// A requirement, and where it is written.
struct Need : Requirement {
    std::string where{}; ///< FILE:LINE
    /// What a path in it is relative to. Unset where it may name no path, as in a downloaded project.
    std::optional<util::Path> folder{};

    /// Throws if the text is not a requirement.
    static Need parse(std::string_view text, const std::string& where,
                      const std::optional<util::Path>& folder);
};

/// What is wanted of every package of one entry or lock, on one platform.
struct Scope {
    model::Entry entry;
    Places places{};
    Targets targets{};
    /// The user lists every package. Build requirements that the list lacks are added if they can be had.
    bool is_listed_in_full = false;
};

/// What one `pip install` asks for.
struct Install : Scope {
    std::vector<Need> needs{};
    std::vector<Need> constraints{};
    /// If false, each need is a pin or a location, and nothing is solved.
    bool has_dependencies = true;
    bool allows_prereleases = false;
    /// The projects to build from source even if they have wheels, or ":all:".
    util::Strings no_binary{};
    /// The same, for those never to build.
    util::Strings only_binary{};
    /// Older versions are taken, if that needs no source distribution at all.
    bool prefers_binary = false;
    /// The METADATA of each project that the target's environment already has.
    util::Strings installed{};
};

/// One version of a project, to be looked up on the indexes.
struct Release : Scope {
    std::string project{};
    std::string version{};
    /// If false, a local version such as 1.0+cpu may stand for 1.0.
    bool is_exact = true;
    /// If there are any, a file must match one of them. Each is "ALGORITHM:HEX".
    util::Strings hashes{};
    bool is_source_only = false;
    /// Set if a solver has chosen the file already.
    std::string filename{};
    /// Where its build requirements come from, if not from its own places.
    std::optional<Places> build_places{};
};

/// Which Pythons to pack for, if neither the entry nor the pack's target says.
enum class Unnamed {
    packers,
    /// With no regard to versions.
    every,
    /// Each that the project allows, as a guess.
    each_allowed,
};

/// For each platform, and each Python that the entry names. `allowed` is a project's requires-python.
std::vector<Targets> targets_of(const model::Entry& entry, const util::Strings& python, Unnamed unnamed,
                                PackContext& context, const std::string& allowed = {});

/// Gathers the files of Python packages, and in turn whatever building the source ones takes, which it reads
/// without running them. Each failure goes to `PackContext::fail`.
class Resolver {
public:
    /// An entry that is not the user's own may name only the paths in `copy`.
    explicit Resolver(PackContext& context, TreeCopy copy = {});
    ~Resolver();

    /// Limits the versions of every build requirement.
    void constrain_builds(std::vector<Need> constraints);
    void add(Install install);
    void add(Release release);
    /// Takes those of one release's files that the targets need. Each must have its `package`.
    void add(const Scope& scope, const std::vector<PinnedFile>& release);
    /// For a repository, an archive or a folder in a lock, which has its dependencies too.
    void add_location(const Scope& scope, const std::string& location, const util::Path& folder);
    /// For a location, or the URL of a package's file, in a lock that has chosen it for the scope's targets.
    void add_locked(const Scope& scope, std::string_view location, const util::Digests& pins,
                    const util::Path& folder);

    std::vector<PinnedFile> finish();

private:
    class Work;
    std::unique_ptr<Work> m_work;
};

/// LockFormat::may_read, for a lock with Python packages.
bool lock_may_read(const util::Path& path, const util::Path& lock, std::string_view text);

/// Reads the statements of a requirements file, with the files that they name, into `install`. `file` is the
/// one that they stand in.
void read_requirements(const std::vector<RequirementsLine>& lines, const util::Path& file, Install& install);

} // namespace mirror::ecosystems::pypi
