#pragma once

#include "mirror/util/url.hpp"

namespace mirror::address {

/// True if the URL has user info, or a query value named like a token, key, signature, secret or password.
bool has_secrets(const util::Url& url);

/// As `has_secrets`, but `jwt`, CloudFront's `Policy` and conda's /t/TOKEN/ count too. `masked` cannot
/// hide those, because existing stores have them in their keys.
bool shows_secrets(const util::Url& url);

/// The URL for logs and errors: no user info, and REDACTED for each secret that it shows.
std::string redacted(const util::Url& url);

/// Redacts every URL inside free text, such as another program's error message.
std::string redact_text(std::string_view text);

/// The URL for a snapshot: normalised, with no user info and a short digest for each secret value. The
/// digest keeps URLs that differ only in a secret apart. Masking twice changes nothing.
util::Url masked(const util::Url& url);

/// The URL for the list of misses, with a digest for each secret that `shows_secrets` finds.
util::Url concealed(const util::Url& url);

} // namespace mirror::address
