#pragma once

#include "mirror/scan/build.hpp"
#include "sources.hpp"

namespace mirror::scan {

/// The dependencies that have been opened, for all the builds of one scan.
class Dependencies {
public:
    Dependencies(Sources& sources, const Open& open) : m_sources(sources), m_open(open) {}

    struct Opened {
        std::optional<std::string> root;
        /// Empty if it is open, or if the failure is reported elsewhere.
        std::string why_not{};
    };
    /// `from` is a path in the tree that needs it.
    Opened open(const Download& download, const std::string& from, bool may_fetch);

private:
    Sources& m_sources;
    const Open& m_open;
    std::size_t m_count = 0;
    /// By its URLs, and one that is open by its pin too.
    std::map<std::string, Opened> m_opened;
    /// By root.
    std::map<std::string, std::size_t> m_depths;
};

/// The URL of a download, without secrets, and the ref of a repository.
std::string name_of(const Download& download);

/// The files that a build would see, by the absolute paths that its variables hold.
class Disk {
public:
    static constexpr std::string_view k_sources = "/source";
    static constexpr std::string_view k_build = "/build";

    /// What a build has put at some path.
    struct Place {
        enum class Kind {
            copy,     ///< Of `source`, or a file whose content is unknown if that is empty.
            file,     ///< `download` as it is.
            unpacked, ///< `download` without the one folder at its top.
            extracted ///< `download` with that folder.
        };

        Kind kind;
        std::string source{};
        std::optional<Download> download{};
        Site site{};
    };

    explicit Disk(Dependencies& opened) : dependencies(opened) {}

    /// The absolute path of one of the sources.
    static std::string path_of(std::string_view source) { return join_paths(k_sources, source); }
    /// The reverse; nothing for a path outside the sources.
    static std::optional<std::string> source_at(std::string_view path);

    void put(const std::string& path, Place place);
    /// The places that `path` may be in, the innermost and newest first, each with the rest of the path.
    std::vector<std::pair<const Place*, std::string>> places_of(const std::string& path) const;
    /// Makes what an archive at `archive` holds appear in `folder`.
    void extract(const std::string& archive, const std::string& folder);

    Dependencies& dependencies;
    /// The folders that programs are run in, the current one last.
    util::Strings folders{std::string(k_sources)};

private:
    std::map<std::string, std::deque<Place>> m_places;
};

} // namespace mirror::scan
