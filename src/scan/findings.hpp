#pragma once

#include "mirror/ecosystems/pypi/entry.hpp"
#include "mirror/scan/scan.hpp"
#include "mirror/util/handle.hpp"
#include "text.hpp"

namespace mirror::scan {

struct Site {
    std::string path;
    int line;

    std::string str() const;
    bool operator==(const Site&) const = default;
    bool operator<(const Site& other) const {
        return std::tie(path, line) < std::tie(other.path, other.line);
    }
};

/// Gathers what the readers find. Any text that they give it may have holes.
class Findings {
public:
    /// A call that is being followed. What is found inside is put down to the outermost that passed the URL.
    class Call : util::Immovable {
    public:
        Call(Findings& findings, const Site& site, const util::Strings& arguments);
        ~Call() { m_findings.m_callers.pop_back(); }

    private:
        Findings& m_findings;
    };

    explicit Findings(util::Strings globs) : m_globs(std::move(globs)) {}

    bool covers(const std::string& path) const;

    /// `urls` are mirrors of one another. An empty digest is none.
    void add_file(const Site& site, const util::Strings& urls, const util::Digests& pins = {});
    /// For a file and a digest that only their names bring together. It yields to whatever a call shows.
    void add_pair(const Site& site, const util::Strings& urls, const std::string& digest);
    /// An empty `ref` is the default branch.
    void add_repository(const Site& site, const std::string& url, const std::string& ref, bool submodules);
    void add_packages(const Site& site, ecosystems::pypi::PipEntry entry);
    void add_problem(const Site& site, const std::string& what);

    /// Each URL that has been resolved so far, in order and with repeats.
    const util::Strings& resolved() const { return m_resolved; }

    /// True if the URL has been found, but with no checksum.
    bool lacks_pin(const std::string& url) const;

    /// Takes in the pairs, once every call has been read.
    void settle_pairs();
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

    /// `unknown` is a hole that stands where a URL should.
    Site blamed(const Site& site, std::string_view unknown = {}) const;
    bool is_wanted(const Site& site) const { return covers(site.path) || covers(blamed(site).path); }
    /// False, with a doubt or a problem noted, unless `url` can be fetched as it stands.
    bool accept(const Site& site, const std::string& url);
    void add_doubt(const Site& site, const std::string& text);
    void note_resolved(const Site& site, const std::string& text);
    /// True if the text only leaves room to override what another way through the same place resolved.
    bool is_forgiven(const Site& site, const std::string& text) const;

    util::Strings m_globs;
    std::vector<Caller> m_callers;
    std::vector<Pair> m_pairs;
    std::map<std::string, File> m_files;
    /// By the repository's key and the ref.
    std::map<std::pair<std::string, std::string>, std::pair<Site, model::GitEntry>> m_repositories;
    std::vector<model::PackageEntry> m_packages;
    std::set<std::pair<Site, std::string>> m_doubts;
    std::set<std::pair<Site, std::string>> m_problems;
    util::Strings m_resolved;
    std::map<Site, std::set<std::string>> m_resolved_at;
};

} // namespace mirror::scan
