#pragma once

#include "mirror/util/file.hpp"

#include <memory>
#include <vector>

struct evp_pkey_st;

// Ed25519 keys in PEM files, as `openssl genpkey` and `openssl pkey -pubout` write them.

namespace mirror::bundle {

constexpr std::uint64_t k_signature_size = 64;

struct PublicKey {
    std::string der;
    /// Where it was read from; empty for the key that a bundle names itself.
    util::Path file{};

    /// The SHA-256 of `der`.
    std::string fingerprint() const;
    bool signed_this(std::string_view text, std::string_view signature) const;
};

class SigningKey {
public:
    /// Never asks for a passphrase.
    explicit SigningKey(const util::Path& file);

    PublicKey public_key() const;
    std::string sign(std::string_view text) const;

private:
    std::shared_ptr<evp_pkey_st> m_key;
};

/// Writes a new pair of files, or neither if one of them exists.
PublicKey generate_keys(const util::Path& private_file, const util::Path& public_file);

/// The keys of which one must have signed a bundle. With none, any bundle is accepted.
using Trust = std::vector<PublicKey>;

/// Reads the keys in `files` and in `folder`, if it exists. Anything there that is not a key throws, since
/// skipping it could turn the check off.
Trust load_trust(const std::vector<std::string>& files, const util::Path& folder);

} // namespace mirror::bundle
