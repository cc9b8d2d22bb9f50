#pragma once

#include "mirror/ecosystems/fetch_route.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/url.hpp"

#include <vector>

namespace mirror::ecosystems::pypi {

constexpr std::string_view k_json_page_type = "application/vnd.pypi.simple.v1+json";
constexpr std::string_view k_html_page_type = "application/vnd.pypi.simple.v1+html";

/// One file on a project's index page.
struct Link {
    std::string filename;
    std::string url; ///< May be relative to the page.
    util::Digests digests;
    /// As a model::Package has them, but a value may be empty.
    std::map<std::string, std::string> attributes;
    /// The page's <base href>, if any. `url` is relative to it, and it may be relative to the page.
    std::string base{};
    std::uint64_t size = 0;

    /// Where the link leads from its page; nothing unless that is an http or https URL.
    std::optional<util::Url> target_from(const util::Url& page) const;
};

/// Reads a page in the form of PEP 503 (HTML) or PEP 691 (JSON).
std::vector<Link> parse_page(std::string_view page);
/// As Ecosystem::relink.
std::optional<std::string> relink_page(std::string_view text, const FetchedPage& page);

/// The media type to answer an Accept header with: one of the two above, or text/html.
std::string_view negotiate_page_type(std::string_view accept);
std::string render_page(std::string_view type, const std::string& project, const std::vector<Link>& links);

} // namespace mirror::ecosystems::pypi
