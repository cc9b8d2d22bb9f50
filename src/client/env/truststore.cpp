#include "mirror/client/env/truststore.hpp"

#include "mirror/net/tls/certificates.hpp"
#include "mirror/util/digest.hpp"

namespace mirror::env {
namespace {

void put_number(std::string& out, std::uint64_t value, unsigned bytes) {
    while (bytes-- > 0) {
        out += static_cast<char>(value >> (8 * bytes));
    }
}

void put_sized(std::string& out, std::string_view content, unsigned size_bytes) {
    put_number(out, content.size(), size_bytes);
    out += content;
}

} // namespace

std::string java_truststore(const util::Strings& certificates) {
    constexpr std::uint32_t k_magic = 0xFEEDFEED;
    constexpr std::uint32_t k_version = 2;
    constexpr std::uint32_t k_trusted_certificate = 2;

    std::string store;
    put_number(store, k_magic, 4);
    put_number(store, k_version, 4);
    put_number(store, certificates.size(), 4);
    for (std::size_t i = 0; i < certificates.size(); ++i) {
        put_number(store, k_trusted_certificate, 4);
        put_sized(store, "root-" + std::to_string(i), 2);
        put_number(store, 0, 8); // The creation time.
        put_sized(store, "X.509", 2);
        put_sized(store, certificates[i], 4);
    }

    // The format ends with a SHA-1 over the password in UTF-16, a fixed phrase, and the content.
    std::string salt;
    for (const char c : std::string_view("changeit")) {
        put_number(salt, static_cast<unsigned char>(c), 2);
    }
    util::Hasher hasher("sha1");
    hasher.update(salt + "Mighty Aphrodite");
    hasher.update(store);
    return store + hasher.finish();
}

util::Strings roots_with(const std::string& authority) {
    util::Strings certificates;
    for (const auto& file : tls::system_root_files()) {
        if (certificates.empty()) {
            certificates = tls::certificates_in(util::try_read_file(file).value_or(""));
        }
    }
    certificates.push_back(authority);
    return certificates;
}

std::string java_truststore_with_roots(const std::string& authority) {
    return java_truststore(roots_with(authority));
}

} // namespace mirror::env
