#include "source_failures.hpp"

#include "mirror/util/text.hpp"

#include <fmt/core.h>

namespace mirror::pack {

void SourceFailures::add(const std::string& source, const util::Error& error) {
    if (error.kind() == util::Error::Kind::local) {
        throw util::Error(error);
    }
    m_failures.emplace_back(source, error);
}

util::Error SourceFailures::combined(std::string_view remedy) const {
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

} // namespace mirror::pack
