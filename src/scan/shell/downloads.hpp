#pragma once

#include "findings.hpp"
#include "scope.hpp"

// What wget, curl, git and other programs download, judging by their command lines.

namespace mirror::scan::shell {

/// Drops launchers such as sudo, and reduces a program's path or variable to its plain name.
util::Strings plain_command(util::Strings words);

/// For a function or program that cannot be followed. Adds a URL among its arguments if a checksum, an
/// archive extension or the callee's name shows that it is downloaded.
void add_unknown_call(Findings& findings, const Site& site, std::string_view callee,
                      const util::Strings& arguments);

/// The downloads and clones of one script, and the checksums and checkouts that later commands apply to them.
/// Its state is kept in hidden variables of the scope, so that each branch has its own.
class Transfers {
public:
    explicit Transfers(Findings& findings) : m_findings(findings) {}

    /// `words` come from `plain_command`, and are not empty. `output` is the target of `>`, if any.
    void run(const util::Strings& words, const std::string& output, const Site& site, Scope& scope);

    /// `listing` has the lines "DIGEST  FILE" that were given to sha256sum or the like.
    void check(const std::string& listing, const Site& site, const Scope& scope);
    /// If the command substitution that ran in `inner` took a file's checksum, links the hole `result` to
    /// that file.
    static void note_result(const std::string& result, const Scope& inner, Scope& outer);
    /// Pins a file if a test compares its computed checksum, `result`, with a literal one.
    void compare(const std::string& result, const std::string& expected, const Site& site,
                 const Scope& scope);

    /// Adds the clones. Call it at the end of the script, when no checkout can follow.
    void finish();

private:
    struct Clone {
        Site site;
        std::string url;
        /// The branch that the clone itself names.
        std::string ref;
        bool submodules = false;
        /// The refs that later commands check out or fetch.
        std::set<std::string> later_refs{};
        std::vector<Guard> ways{};
    };

    void add_clone(Clone clone, const std::string& folder, Scope& scope);
    /// For `git clone` and `git submodule add`. Returns false for other git commands.
    bool run_clone(const util::Strings& words, const Site& site, Scope& scope);
    void run_git(util::Strings words, const Site& site, Scope& scope);
    void add_pin(const Value& urls, const std::string& digest, const Site& site, const Scope& scope);

    Findings& m_findings;
    std::vector<Clone> m_clones;
};

} // namespace mirror::scan::shell
