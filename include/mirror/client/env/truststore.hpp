#pragma once

#include "mirror/util/text.hpp"

namespace mirror::env {

/// A Java key store (JKS, password "changeit") that trusts these DER certificates.
std::string java_truststore(const util::Strings& certificates);

/// This machine's roots and `authority`, in DER.
util::Strings roots_with(const std::string& authority);

/// A key store with this machine's roots and `authority`.
std::string java_truststore_with_roots(const std::string& authority);

} // namespace mirror::env
