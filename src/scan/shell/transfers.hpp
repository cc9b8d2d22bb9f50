#pragma once

#include "programs.hpp"
#include "scope.hpp"

namespace mirror::scan::shell {

/// The downloads and clones of one script, and the checks and checkouts that later commands apply to them.
/// What has been done so far is kept in variables that no script can name, so that it follows each branch.
class Transfers {
public:
    explicit Transfers(Findings& findings) : m_findings(findings) {}

    /// `words` are a plain command, and `output` is the file that it is redirected to, if any.
    void run(const util::Strings& words, const std::string& output, const Site& site, Scope& scope);

    /// `listing` has the lines "DIGEST  FILE" that were given to sha256sum or the like.
    void check(const std::string& listing, const Site& site, const Scope& scope);
    /// After a command substitution has run in `inner`: if it took a file's checksum, `result` stands for
    /// that.
    static void note_result(const std::string& result, const Scope& inner, Scope& outer);
    /// For a test of whether `result` is `expected`.
    void compare(const std::string& result, const std::string& expected, const Site& site,
                 const Scope& scope);

    /// Adds the clones, now that no checkout can follow.
    void finish();

private:
    struct PendingClone {
        Site site;
        Clone clone;
        std::set<std::string> refs{};
    };

    void add_clone(const Site& site, const Clone& clone, Scope& scope);
    void run_git(util::Strings words, const Site& site, Scope& scope);
    void add_pin(const Value& urls, const std::string& digest, const Site& site, const Scope& scope);

    Findings& m_findings;
    std::vector<PendingClone> m_clones;
};

} // namespace mirror::scan::shell
