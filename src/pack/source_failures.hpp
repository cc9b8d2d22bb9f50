#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <utility>
#include <vector>

namespace mirror::pack {

/// Combines the failures of all the sources of one file or repository into one Error.
class SourceFailures {
public:
    /// `own` is the URL that was asked for. The message does not repeat it if it is the only source.
    explicit SourceFailures(std::string own) : m_own(std::move(own)) {}

    /// Throws `error` at once if it is this machine's fault.
    void add(const std::string& source, const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw util::Error(error);
        }
        m_failures.emplace_back(source, error);
    }

    /// The result is transient if any failure is.
    util::Error combined(std::string_view remedy) const {
        std::string message = m_failures.size() > 1 ? "every source failed:" : "";
        std::string own_remedy;
        auto kind = util::Error::Kind::permanent;
        for (const auto& [source, error] : m_failures) {
            if (m_failures.size() > 1) {
                message += fmt::format("\n    {}: {}", source, util::replace_all(error.what(), "\n", "\n  "));
            } else {
                message = source == m_own ? error.what() : fmt::format("from {}: {}", source, error.what());
            }
            own_remedy = own_remedy.empty() ? error.remedy() : own_remedy;
            kind = error.kind() == util::Error::Kind::transient ? error.kind() : kind;
        }
        return util::Error(message, own_remedy.empty() ? std::string(remedy) : own_remedy, kind);
    }

private:
    std::string m_own;
    std::vector<std::pair<std::string, util::Error>> m_failures;
};

} // namespace mirror::pack
