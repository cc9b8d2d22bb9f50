#pragma once

#include "mirror/discover/scan.hpp"
#include "mirror/util/handle.hpp"
#include "text.hpp"

namespace mirror::discover {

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
    /// While this lives, what is found is put down to a call that handed a URL to a function.
    class Attribution : util::Immovable {
    public:
        Attribution(Findings& findings, const Site& call, bool passes_url);
        ~Attribution();

    private:
        Findings& m_findings;
        bool m_is_outermost;
    };

    explicit Findings(util::Strings globs) : m_globs(std::move(globs)) {}

    bool covers(const std::string& path) const;

    /// `urls` are mirrors of one another. An empty digest is none.
    void add_file(const Site& site, const util::Strings& urls, const util::Digests& pins = {});
    /// An empty `ref` is the default branch.
    void add_repository(const Site& site, const std::string& url, const std::string& ref, bool submodules);
    void add_packages(const Site& site, manifest::PipEntry entry);
    void add_problem(const Site& site, const std::string& what);

    /// Each URL that has been resolved so far, in order and with repeats.
    const util::Strings& resolved() const { return m_resolved; }

    Report report() const;

private:
    struct File {
        Site site;
        manifest::FileEntry entry;
        /// Every digest that was paired with it, by algorithm.
        std::map<std::string, std::set<std::string>> digests{};
        bool has_unknown_pin = false;
    };

    Site blamed(const Site& site) const { return m_call.value_or(site); }
    bool is_wanted(const Site& site) const { return covers(site.path) || covers(blamed(site).path); }
    /// False, with a doubt or a problem noted, unless `url` can be fetched as it stands.
    bool accept(const Site& site, const std::string& url);
    void add_doubt(const Site& site, const std::string& text);
    void note_resolved(const Site& site, const std::string& text);
    /// True if the text only leaves room to override what another way through the same place resolved.
    bool is_forgiven(const Site& site, const std::string& text) const;

    util::Strings m_globs;
    std::optional<Site> m_call;
    std::map<std::string, File> m_files;
    std::map<std::pair<std::string, std::string>, std::pair<Site, manifest::GitEntry>> m_repositories;
    std::vector<manifest::PipEntry> m_packages;
    std::set<std::pair<Site, std::string>> m_doubts;
    std::set<std::pair<Site, std::string>> m_problems;
    util::Strings m_resolved;
    std::map<Site, std::set<std::string>> m_resolved_at;
};

} // namespace mirror::discover
