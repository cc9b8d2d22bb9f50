#include "mirror/address/rewrites.hpp"

#include "mirror/address/repository_url.hpp"
#include "mirror/util/text.hpp"

namespace mirror::address {
namespace {

/// Spells a prefix the way that `Url::str` spells the URLs it will be compared with.
std::string normalized_prefix(std::string_view prefix) {
    prefix = util::trim(prefix);
    const auto url = util::Url::parse(prefix);
    if (!url) {
        return std::string(prefix);
    }
    auto text = url->str();
    if (text.ends_with('/') && !prefix.ends_with('/')) {
        text.pop_back();
    }
    return text;
}

} // namespace

bool Rewrites::is_prefix(std::string_view text) {
    const auto completed = std::string(util::trim(text)) + (text.ends_with("://") ? "host" : "");
    return util::Url::parse_servable(completed) || RepositoryUrl::parse(completed);
}

void Rewrites::add(std::string_view from, std::string_view to) {
    m_rules[normalized_prefix(from)] = util::trim(to);
}

void Rewrites::add(const Rewrites& other) {
    for (const auto& [from, to] : other.m_rules) {
        m_rules[from] = to;
    }
}

std::string Rewrites::apply(std::string_view url) const {
    // Among the prefixes of one string, the longest sorts last.
    const auto rule = std::find_if(m_rules.rbegin(), m_rules.rend(),
                                   [&](const auto& one) { return url.starts_with(one.first); });
    return rule == m_rules.rend() ? std::string(url)
                                  : rule->second + std::string(url.substr(rule->first.size()));
}

std::vector<std::string> Rewrites::targets() const {
    std::vector<std::string> all;
    all.reserve(m_rules.size());
    for (const auto& rule : m_rules) {
        all.push_back(rule.second);
    }
    return all;
}

} // namespace mirror::address
