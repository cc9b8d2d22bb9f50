#pragma once

#include "findings.hpp"
#include "scope.hpp"

// Pairs URLs with checksums by the names of their variables and keywords.

namespace mirror::scan {

bool is_url_name(std::string_view name);
bool is_checksum_name(std::string_view name);
/// True for a name such as PATCH_SHA256, which is not about the main download.
bool is_side_file_name(std::string_view name);

/// The positions in `urls` and `pins` of the names that belong together, such as CUB_URL and CUB_MD5.
std::vector<std::pair<std::size_t, std::size_t>> pair_names(const util::Strings& urls,
                                                            const util::Strings& pins);

/// The URLs and checksums that one file or function assigns to variables, whatever it then does with them.
class NamedValues {
public:
    /// Call after each assignment.
    void note(const Site& site, const std::string& name, const Scope& scope);
    void add_pairs(Findings& findings) const;

private:
    struct Assignment {
        Site site;
        /// The guards under which it is reached. Assignments in one block have the same guards.
        std::vector<Guard> ways;
        Value value;
    };
    using History = std::vector<Assignment>;

    /// True if no way through the code makes two of the assignments.
    static bool is_set_once(const History& history);
    static void add_pairs(Findings& findings, const History& urls, const History& pins);

    std::map<std::string, History> m_urls;
    std::map<std::string, History> m_pins;
};

} // namespace mirror::scan
