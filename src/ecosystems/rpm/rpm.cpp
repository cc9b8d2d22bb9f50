#include "mirror/ecosystems/ecosystem.hpp"

namespace mirror::ecosystems {

extern constinit const Ecosystem k_rpm = {
    .name = "rpm",
    .title = "RPM",
    .immutable_globs = {"*.rpm"},
    .index_globs = {"*/repodata/*"},
};

} // namespace mirror::ecosystems
