#pragma once

#include "mirror/net/policy/directives.hpp"
#include "mirror/util/url.hpp"

namespace mirror::policy {

/// Says how long the files at some URLs stay fresh, whatever their servers say.
struct Rule {
    /// A glob over the whole URL, in which `*` also crosses `/`. Without a scheme it covers both.
    std::string pattern;
    Seconds lifetime;
};

/// What a URL alone tells of how often its content changes.
struct FreshnessRule {
    /// Overrides the lifetime that the server gives.
    std::optional<Seconds> lifetime;
    /// Whether a lifetime may be guessed from Last-Modified. Not for package indexes, whose files must agree.
    bool may_guess = true;
    /// Whether `lifetime` holds for a web page too.
    bool covers_pages = false;
};

/// What the ecosystems say of a URL.
struct UrlClass {
    bool is_immutable = false;
    bool is_index = false;
};

/// The first of `configured` that matches decides, and after those the built-in rules.
FreshnessRule freshness_rule_for(const util::Url& url, UrlClass kind, const std::vector<Rule>& configured);

} // namespace mirror::policy
