#pragma once

#include "mirror/ecosystems/pypi/entry.hpp"
#include "mirror/scan/scan.hpp"
#include "sources.hpp"
#include "value.hpp"

namespace mirror::scan {

/// Collects what the readers find. Any text passed in may have holes.
class Findings {
public:
    /// In a build, only what is downloaded counts, and it is required if every build gets to it.
    Findings(const Sources& sources, util::Strings globs, bool is_build)
        : m_sources(sources), m_globs(std::move(globs)), m_is_build(is_build) {}

    bool covers(const std::string& path) const {
        return m_globs.empty() || Sources::is_dependency(path) || util::matches_path(m_globs, path);
    }

    /// While the result lives, findings are made only on these ways. With none, a build takes just their
    /// pins.
    ScopedPush<std::vector<Guard>> assume(const std::vector<Guard>& ways);
    /// The same, for code that a build may or may not run.
    ScopedPush<std::vector<Guard>> assume_maybe() { return assume_maybe_unless(false); }
    ScopedPush<std::vector<Guard>> assume_maybe_unless(bool is_sure);
    const std::vector<Guard>& ways() const { return m_ways.back(); }

    /// While the result lives, findings are reported at the outermost call that passed a URL.
    auto enter_call(const Site& site, const util::Strings& arguments) {
        return ScopedPush<Caller>(m_callers, {site, util::join(arguments, " ")});
    }

    /// The outermost call whose arguments contain a URL or the hole `unknown`; otherwise `site`.
    Site reported_site(const Site& site, std::string_view unknown = {}) const;

    /// `urls` are mirrors of one another. Empty digests are ignored.
    void add_file(const Site& site, const util::Strings& urls, const util::Digests& pins = {});
    /// Adds URLs and a digest that are paired only by variable names. A call's own pin takes precedence.
    void add_pair(const Site& site, const util::Strings& urls, const std::string& digest);
    /// Notes one text in a table's row that has a digest but no URL. It may pin a URL of that source that has
    /// the text in it.
    void add_row(const std::string& path, const std::string& text, const std::string& digest);
    /// Pins a file that has been found.
    void add_pin(const std::string& url, const std::string& digest);
    /// An empty `ref` is the default branch.
    void add_repository(const Site& site, const std::string& url, const std::string& ref, bool submodules);
    /// Adds one of the downloads again, on the present ways.
    void add_again(const Site& site, const Download& download);
    void add_packages(const Site& site, ecosystems::pypi::PipEntry entry);
    void add_lock(const std::string& path, const std::string& group = {});
    void add_problem(const Site& site, const std::string& what);

    /// Each URL that has been resolved so far, in order and with repeats.
    const util::Strings& resolved() const { return m_resolved; }

    /// How many times a file or a repository has been added.
    std::size_t count() const { return m_added.size(); }
    /// Those that have been added since `count` had this value.
    std::vector<Download> added_since(std::size_t count) const;
    /// The same, each with its site.
    std::vector<std::pair<Site, Download>> downloads(std::size_t since = 0) const;
    std::size_t unresolved_count() const { return m_unresolved.size(); }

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
        /// The path of the file whose code downloads it, which `site` may only have called.
        std::string source{};
        std::vector<Guard> ways{};
    };

    struct Repository {
        Site site;
        model::GitEntry entry;
        std::vector<Guard> ways{};
    };

    struct Packages {
        Site site;
        std::string group;
        std::shared_ptr<const model::PackageSpec> spec;
        std::vector<Guard> ways{};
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

    bool is_wanted(const Site& site) const { return covers(site.path) || covers(reported_site(site).path); }
    /// True if `url` is remote and fully known. Otherwise reports why, unless it is a local path.
    bool accept(const Site& site, const std::string& url);
    void add_unresolved(const Site& site, const std::string& text);
    void note_resolved(const Site& site, const std::string& text);
    /// True if `text` could be a URL that the same site also resolved, so its holes are only overrides.
    bool is_optional_override(const Site& site, const std::string& text) const;

    bool is_reached() const { return !m_is_build || !ways().empty(); }
    void apply_rows();
    void note_ways(std::vector<Guard>& ways) const;
    model::Entry entry_at(const Site& site, const std::vector<Guard>& ways) const;
    Download download_of(const File& file) const;
    Download download_of(const Repository& repository) const;

    const Sources& m_sources;
    util::Strings m_globs;
    bool m_is_build;
    std::vector<std::vector<Guard>> m_ways{{Guard()}};
    std::vector<std::variant<const File*, const Repository*>> m_added;
    /// Digests by the source's path and the text.
    std::map<std::string, std::map<std::string, std::set<std::string>>> m_rows;
    std::vector<Caller> m_callers;
    std::vector<Pair> m_pairs;
    std::map<std::string, File> m_files;
    /// By the repository's key and the ref.
    std::map<std::pair<std::string, std::string>, Repository> m_repositories;
    std::vector<Packages> m_packages;
    /// Positions in those, by the site, the group and the text.
    std::map<std::tuple<Site, std::string, std::string>, std::size_t> m_package_positions;
    std::vector<Lock> m_locks;
    std::set<std::pair<Site, std::string>> m_unresolved;
    std::set<std::pair<Site, std::string>> m_problems;
    util::Strings m_resolved;
    std::map<Site, std::set<std::string>> m_resolved_at;
};

} // namespace mirror::scan
