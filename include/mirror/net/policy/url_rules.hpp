#pragma once

#include "mirror/util/url.hpp"

namespace mirror::policy {

/// What else people call a URL, such as the model or the image that it is part of.
struct OtherNames {
    std::vector<util::Url> urls{};
    /// Clients need it for whatever they get from its site, as they do a registry's token.
    bool serves_whole_site = false;
};

/// The URLs that an operator denies, and the only ones that they allow. A denial holds for every spelling
/// that may mean its URL. An allowance holds only if the URL cannot be read as another.
class UrlRules {
public:
    UrlRules() = default;
    explicit UrlRules(OtherNames (*names_of)(const util::Url&)) : m_names_of(names_of) {}

    // These two take globs as a Rule has them, and throw an Error for one that could match nothing.
    void deny(const std::string& text);
    void allow(const std::string& text);

    bool empty() const { return m_denied.empty() && m_allowed.empty(); }

    /// Why the URL may not be served, if it may not.
    std::optional<std::string> refusal(const util::Url& url) const;
    /// As `refusal`, but it leaves the allowances out.
    std::optional<std::string> denial(const util::Url& url) const;
    /// For a connection whose URLs cannot be seen, so that all of the site must be open.
    std::optional<std::string> tunnel_refusal(const util::Url& site) const;

private:
    struct Glob {
        std::string written;
        /// Empty for any.
        std::string scheme;
        /// The part of `pattern` before the path. It is "*" if that names no host.
        std::string site;
        /// For HOST/PATH, unescaped and in lower case.
        std::string pattern;
    };

    static Glob parse(const std::string& text);
    OtherNames all_names(util::Url url) const;
    bool is_allowed(const util::Url& url, bool by_site) const;

    OtherNames (*m_names_of)(const util::Url&) = nullptr;
    std::vector<Glob> m_denied;
    std::vector<Glob> m_allowed;
};

} // namespace mirror::policy
