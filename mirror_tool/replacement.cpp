#include "replacement.hpp"

#include "mirror/report/difference_report.hpp"

#include <fmt/core.h>

namespace mirror::tool {

void report_replacement(const std::optional<model::Snapshot>& before, const model::Snapshot& after,
                        Stream stream) {
    if (!before) {
        return;
    }
    const report::Difference difference(*before, after);
    util::Strings lines;
    for (auto& section : report::sections_of(difference)) {
        util::append(lines, std::move(section.lines));
    }
    const auto text = fmt::format("the earlier {}: {}.{}", after.name, report::summary_of(difference),
                                  util::list_briefly(lines));
    stream == Stream::output ? print_line("Replaced " + text) : print_message("replaced " + text);
}

} // namespace mirror::tool
