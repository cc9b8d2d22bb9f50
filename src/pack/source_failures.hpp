#pragma once

#include "mirror/util/error.hpp"

#include <utility>
#include <vector>

namespace mirror::pack {

/// The failures of several sources for one thing, as one Error.
class SourceFailures {
public:
    /// `own` is the thing's own URL, which needs no naming where it is the only source.
    explicit SourceFailures(std::string own) : m_own(std::move(own)) {}

    /// Throws `error` at once if it is this machine's fault.
    void add(const std::string& source, const util::Error& error);
    /// Transient if any of them is.
    util::Error combined(std::string_view remedy) const;

private:
    std::string m_own;
    std::vector<std::pair<std::string, util::Error>> m_failures;
};

} // namespace mirror::pack
