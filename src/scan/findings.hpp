#pragma once

#include "mirror/ecosystems/pypi/entry.hpp"
#include "mirror/scan/scan.hpp"
#include "text.hpp"
#include "vectors.hpp"

namespace mirror::scan {

/// A line of a source file.
struct Site {
    std::string path;
    int line;

    std::string str() const;
    bool operator==(const Site&) const = default;
    bool operator<(const Site& other) const {
        return std::tie(path, line) < std::tie(other.path, other.line);
    }
};

/// Collects what the readers find. Any text passed in may have holes.
class Findings {
public:
    explicit Findings(util::Strings globs) : m_globs(std::move(globs)) {}

    bool covers(const std::string& path) const {
        return m_globs.empty() || util::matches_path(m_globs, path);
    }

    /// While the result lives, findings are reported at the outermost call that passed a URL.
    auto enter_call(const Site& site, const util::Strings& arguments) {
        return ScopedPush<Caller>(m_callers, {site, util::join(arguments, " ")});
    }

    /// `urls` are mirrors of one another. Empty digests are ignored.
    void add_file(const Site& site, const util::Strings& urls, const util::Digests& pins = {});
    /// Adds URLs and a digest that are paired only by variable names. A call's own pin takes precedence.
    void add_pair(const Site& site, const util::Strings& urls, const std::string& digest);
    /// An empty `ref` is the default branch.
    void add_repository(const Site& site, const std::string& url, const std::string& ref, bool submodules);
    void add_packages(const Site& site, ecosystems::pypi::PipEntry entry);
    void add_problem(const Site& site, const std::string& what);

    /// Each URL that has been resolved so far, in order and with repeats.
    const util::Strings& resolved() const { return m_resolved; }

    /// True if the URL has been found, but with no checksum.
    bool lacks_pin(const std::string& url) const;

    /// Adds the pairs that no call has accounted for. Call it after all files are read.
    void apply_pairs();
    Report report() const;

private:
    struct File {
        Site site;
        model::FileEntry entry;
        /// Every digest that was paired with it, by algorithm.
        std::map<std::string, std::set<std::string>> digests{};
        bool has_unknown_pin = false;
    };

    struct Caller {
        Site site;
        std::string arguments;
    };

    struct Pair {
        Site site;
        util::Strings urls;
        std::string digest;
    };

    /// The outermost call whose arguments contain a URL or the hole `unknown`; otherwise `site`.
    Site reported_site(const Site& site, std::string_view unknown = {}) const;
    bool is_wanted(const Site& site) const { return covers(site.path) || covers(reported_site(site).path); }
    /// True if `url` is remote and fully known. Otherwise reports why, unless it is a local path.
    bool accept(const Site& site, const std::string& url);
    void add_unresolved(const Site& site, const std::string& text);
    void note_resolved(const Site& site, const std::string& text);
    /// True if `text` could be a URL that the same site also resolved, so its holes are only overrides.
    bool is_optional_override(const Site& site, const std::string& text) const;

    util::Strings m_globs;
    std::vector<Caller> m_callers;
    std::vector<Pair> m_pairs;
    std::map<std::string, File> m_files;
    /// By the repository's key and the ref.
    std::map<std::pair<std::string, std::string>, std::pair<Site, model::GitEntry>> m_repositories;
    std::vector<model::PackageEntry> m_packages;
    std::set<std::pair<Site, std::string>> m_unresolved;
    std::set<std::pair<Site, std::string>> m_problems;
    util::Strings m_resolved;
    std::map<Site, std::set<std::string>> m_resolved_at;
};

} // namespace mirror::scan
