#pragma once

#include "mirror/net/policy/url_rules.hpp"
#include "mirror/net/upstream/client.hpp"

namespace mirror::upstream {

/// A client that sends no request and opens no tunnel that the rules refuse, so that no redirect or link
/// leads round them. It throws a Failure with status 403 instead.
std::shared_ptr<Client> with_url_rules(std::shared_ptr<Client> client,
                                       std::shared_ptr<const policy::UrlRules> rules);

} // namespace mirror::upstream
