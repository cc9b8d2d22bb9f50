#pragma once

#include "file_getter.hpp"

namespace mirror::pack {

/// Gets the files in parallel, each URL once. Those that fail go to `Context::fail`.
std::vector<model::File> pack_files(Context& context, const std::vector<WantedFile>& wanted);

/// Drops files that say nothing new. Throws if one URL would have two contents.
void remove_repeats(std::vector<model::File>& files);

} // namespace mirror::pack
