#include "mirror/serve/cache/public_url.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"

namespace mirror::cache {

bool is_public_url(const std::string& cached_url) {
    const auto url = util::Url::parse_http(cached_url);
    if (!url || address::has_secrets(*url)) {
        return false;
    }
    const auto resource = ecosystems::find_on_hub(*url);
    return !resource || resource->kind != ecosystems::HubResource::Kind::token;
}

} // namespace mirror::cache
