#pragma once

#include "measurements.hpp"
#include "mirror/serve/admin/pages.hpp"
#include "mirror/util/json.hpp"

namespace mirror::admin {

/// One request for a page, with all that answers it.
struct Visit {
    const util::Url& url;
    const Subject& subject;
    Measurements& measurements;

    /// From the query, decoded; empty if it is absent.
    std::string parameter(std::string_view name) const;
    /// Throws BadMessage unless it is absent or a number.
    std::optional<std::int64_t> number(std::string_view name) const;
};

serve::Reply page_reply(std::string body, std::string_view type = "text/plain; charset=utf-8");
serve::Reply json_reply(const util::json::object& object);

// Each page throws BadMessage for a request that it cannot answer.

serve::Reply dashboard_page(const Visit& visit);
/// A script or a style sheet of the dashboard's.
serve::Reply dashboard_file(const Visit& visit);
serve::Reply metrics_page(const Visit& visit);

serve::Reply status_page(const Visit& visit);
serve::Reply traffic_page(const Visit& visit);
serve::Reply downloads_page(const Visit& visit);

serve::Reply snapshots_page(const Visit& visit);
serve::Reply files_page(const Visit& visit);
serve::Reply repositories_page(const Visit& visit);
serve::Reply submodules_page(const Visit& visit);

} // namespace mirror::admin
