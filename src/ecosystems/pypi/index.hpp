#pragma once

#include "mirror/ecosystems/ecosystem.hpp"

// Python's indexes, as they are read and served.
namespace mirror::ecosystems::pypi {

/// An index may have any path, but its clients say what they expect.
bool is_project_page(const util::Url& url, const http::Headers& request);
/// .../simple/PROJECT/ or .../simple/PROJECT/FILENAME
std::optional<IndexPath> match_index(const util::Url& url);
/// The index that a project's page, or its URL in the JSON API, belongs to.
util::Url index_of(util::Url page);

std::vector<ListedFile> read_index(std::string_view page, const util::Url& url);
std::optional<Answer> answer(const IndexRequest& request);

} // namespace mirror::ecosystems::pypi
