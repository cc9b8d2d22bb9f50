#pragma once

#include "mirror/scan/scan.hpp"

#include <map>

namespace mirror::scan {

/// Joins the reports of several builds into one.
class Merger {
public:
    void add(const Report& report, const std::string& platform);
    /// For a build with other options. Its warnings are dropped.
    void add_group(const Report& report, const std::string& platform, const std::string& group);
    /// An entry names its platforms only if it is not for all of these.
    Report finish(const util::Strings& platforms);

private:
    template <typename Entry>
    void merge(std::vector<Entry>& all, const std::vector<Entry>& more, const std::string& platform,
               const std::string& group);

    Report m_report;
    /// The position of each entry, by its group and its identity.
    std::map<std::pair<std::string, std::string>, std::size_t> m_positions;
    std::set<std::pair<std::string, std::string>> m_warnings;
};

/// Removes the entries that `known` has too.
void remove_known(Report& report, const Report& known);

} // namespace mirror::scan
