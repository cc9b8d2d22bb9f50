#pragma once

#include "mirror/util/environment.hpp"
#include "mirror/util/url.hpp"

namespace mirror::upstream {

/// The proxy that http_proxy, https_proxy, all_proxy and no_proxy, in either case, choose for `url`.
std::optional<util::Url> proxy_for(const util::Url& url, const util::Environment& environment);

} // namespace mirror::upstream
