#include "mirror/bundle/signature.hpp"

#include "mirror/net/tls/openssl.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/text.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>
#include <openssl/err.h>

namespace mirror::bundle {
namespace {

using DigestContext = util::Handle<EVP_MD_CTX, EVP_MD_CTX_free>;

constexpr std::uint64_t k_largest_key_file = 1024UL * 1024;

const unsigned char* bytes_of(std::string_view text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) {
    return -1;
}

std::string read_key_file(const util::Path& file) {
    return util::decode_text(
        util::read_file_within(file, k_largest_key_file, "Give a key that `mirror keygen NAME` wrote."));
}

bool is_ed25519(const EVP_PKEY* key) {
    ERR_clear_error();
    return key != nullptr && EVP_PKEY_get_id(key) == EVP_PKEY_ED25519;
}

PublicKey public_half(const EVP_PKEY* key, const util::Path& file) {
    const auto bio = tls::writing_bio();
    tls::require(i2d_PUBKEY_bio(bio.get(), key) == 1, "encode a public key");
    return {tls::written_to(bio), file};
}

void read_public_keys(const util::Path& file, Trust& trust) {
    constexpr std::string_view k_opening = "-----BEGIN ";
    const auto text = read_key_file(file);
    auto start = text.find(k_opening);
    // Block by block, because OpenSSL would pass over a bad one.
    do {
        const auto end = start == std::string::npos ? start : text.find(k_opening, start + 1);
        const auto block = std::string_view(text).substr(std::min(start, text.size()), end - start);
        const tls::Key key(
            block.starts_with("-----BEGIN PUBLIC KEY")
                ? PEM_read_bio_PUBKEY(tls::reading_bio(block).get(), nullptr, no_passphrase, nullptr)
                : nullptr);
        if (!is_ed25519(key.get())) {
            throw util::Error(fmt::format("{} is not an Ed25519 public key in PEM", file.string()),
                              "Put the NAME.pub that `mirror keygen NAME` wrote in its place.");
        }
        trust.push_back(public_half(key.get(), file));
        start = end;
    } while (start != std::string::npos);
}

/// Never replaces a file, and never leaves a partial one.
void write_new(const util::Path& path, const tls::Bio& content, mode_t mode) {
    auto file = util::File::open(path, O_WRONLY | O_CREAT | O_EXCL, mode);
    try {
        file.write(tls::written_to(content));
        file.sync();
    } catch (const util::Error&) {
        fs::remove(path);
        throw;
    }
}

} // namespace

std::string PublicKey::fingerprint() const {
    return util::sha256_hex(der);
}

bool PublicKey::signed_this(std::string_view text, std::string_view signature) const {
    const tls::Key key(d2i_PUBKEY_bio(tls::reading_bio(der).get(), nullptr));
    const DigestContext context(EVP_MD_CTX_new());
    const bool is_good = is_ed25519(key.get()) && context &&
                         EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
                         EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(),
                                          bytes_of(text), text.size()) == 1;
    ERR_clear_error();
    return is_good;
}

SigningKey::SigningKey(const util::Path& file) {
    const auto text = read_key_file(file);
    m_key.reset(PEM_read_bio_PrivateKey(tls::reading_bio(text).get(), nullptr, no_passphrase, nullptr),
                EVP_PKEY_free);
    if (!is_ed25519(m_key.get())) {
        throw util::Error(
            fmt::format("cannot sign with {}: it is not an Ed25519 private key in PEM, or it has a "
                        "passphrase",
                        file.string()),
            "Give the NAME.key that `mirror keygen NAME` wrote.");
    }
}

PublicKey SigningKey::public_key() const {
    return public_half(m_key.get(), {});
}

std::string SigningKey::sign(std::string_view text) const {
    std::string signature(k_signature_size, '\0');
    auto size = signature.size();
    const DigestContext context(EVP_MD_CTX_new());
    tls::require(context && EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, m_key.get()) == 1 &&
                     EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                                    bytes_of(text), text.size()) == 1,
                 "sign the bundle");
    return signature;
}

PublicKey generate_keys(const util::Path& private_file, const util::Path& public_file) {
    for (const auto& file : {private_file, public_file}) {
        if (fs::entry_exists(file)) {
            throw util::Error(fmt::format("{} exists, and a key is never overwritten", file.string()),
                              "Choose another name.");
        }
    }
    const tls::Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"));
    const auto private_pem = tls::writing_bio();
    const auto public_pem = tls::writing_bio();
    tls::require(key &&
                     PEM_write_bio_PrivateKey(private_pem.get(), key.get(), nullptr, nullptr, 0, nullptr,
                                              nullptr) == 1 &&
                     PEM_write_bio_PUBKEY(public_pem.get(), key.get()) == 1,
                 "make a key");
    write_new(private_file, private_pem, 0600);
    try {
        write_new(public_file, public_pem, 0644);
    } catch (const util::Error&) {
        fs::remove(private_file);
        throw;
    }
    util::sync_path(fs::absolute(private_file).parent_path());
    return public_half(key.get(), public_file);
}

Trust load_trust(const util::Strings& files, const util::Path& folder) {
    Trust trust;
    try {
        for (const auto& file : files) {
            read_public_keys(file, trust);
        }
        // A dangling link must throw, rather than look like no folder.
        if (fs::entry_exists(folder)) {
            util::File::open(folder, O_RDONLY | O_DIRECTORY);
            for (const auto& file : util::entries_of(folder)) {
                if (!fs::is_regular_file(file)) {
                    throw util::Error(file.string() + " is not a file", "Keep only public keys there.");
                }
                read_public_keys(file, trust);
            }
        }
    } catch (const util::Error& error) {
        throw error.about("cannot check signatures");
    }
    return trust;
}

} // namespace mirror::bundle
