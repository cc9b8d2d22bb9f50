#pragma once

#include "mirror/util/text.hpp"

namespace mirror::tls {

/// The DER bytes of each certificate in PEM text.
util::Strings certificates_in(std::string_view pem);
std::string to_pem(std::string_view der);
/// The SHA-256 of a certificate, in lower-case hex.
std::string fingerprint(std::string_view der);

/// Where Linux distributions, macOS and the BSDs keep their trusted roots as one PEM file.
const util::Strings& system_root_files();

} // namespace mirror::tls
