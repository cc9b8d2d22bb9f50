#pragma once

#include "mirror/ecosystems/held_files.hpp"

namespace mirror::ecosystems::conda {

/// Answers as any channel: its repodata.json lists the held packages, and their files lie beside it.
std::optional<Answer> answer(const IndexRequest& request);

} // namespace mirror::ecosystems::conda
