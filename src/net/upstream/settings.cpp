#include "mirror/net/upstream/settings.hpp"

namespace mirror::upstream {

Settings Settings::for_user(util::Environment environment) {
    Settings settings;
    settings.user = std::move(environment);
    settings.connect_timeout = std::chrono::seconds(30);
    settings.first_byte_timeout = settings.stall_timeout;
    return settings;
}

} // namespace mirror::upstream
