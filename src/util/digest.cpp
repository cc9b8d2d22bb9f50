#include "mirror/util/digest.hpp"

#include "mirror/util/error.hpp"

#include <boost/algorithm/hex.hpp>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>

namespace mirror::util {
namespace {

unsigned char* bytes_of(std::string& text) {
    return reinterpret_cast<unsigned char*>(text.data());
}

void require(int result, std::string_view what) {
    if (result != 1) {
        throw Error("OpenSSL cannot compute " + std::string(what),
                    "Check this system's OpenSSL configuration.", Error::Kind::local);
    }
}

} // namespace

std::size_t digest_length(std::string_view algorithm) {
    static const std::map<std::string_view, std::size_t> k_lengths = {
        {"md5", 32}, {"sha1", 40}, {"sha256", 64}, {"sha512", 128}};
    const auto found = k_lengths.find(algorithm);
    return found == k_lengths.end() ? 0 : found->second;
}

Hasher::Hasher(const std::string& algorithm) : m_context(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    require(EVP_DigestInit_ex(m_context.get(), EVP_get_digestbyname(algorithm.c_str()), nullptr), algorithm);
}

void Hasher::update(std::string_view bytes) {
    require(EVP_DigestUpdate(m_context.get(), bytes.data(), bytes.size()), "a digest");
}

std::string Hasher::finish() {
    std::string digest(EVP_MAX_MD_SIZE, '\0');
    unsigned length = 0;
    require(EVP_DigestFinal_ex(m_context.get(), bytes_of(digest), &length), "a digest");
    digest.resize(length);
    return digest;
}

std::string Hasher::finish_hex() {
    return to_hex(finish());
}

std::string sha256_hex(std::string_view bytes) {
    Hasher hasher;
    hasher.update(bytes);
    return hasher.finish_hex();
}

FileHasher::FileHasher(const Digests& also) {
    for (const auto& digest : also) {
        if (digest.first != "sha256") {
            m_others.try_emplace(digest.first, digest.first);
        }
    }
}

void FileHasher::update(std::string_view bytes) {
    m_sha256.update(bytes);
    for (auto& other : m_others) {
        other.second.update(bytes);
    }
}

FileDigests FileHasher::finish() {
    FileDigests digests = {{}, m_sha256.finish()};
    digests.whole["sha256"] = digests.chunks.sha256;
    for (auto& [algorithm, hasher] : m_others) {
        digests.whole[algorithm] = hasher.finish_hex();
    }
    return digests;
}

FileDigests digest_file(const FileSlice& file, const Digests& also) {
    FileHasher hasher(also);
    file.copy_to([&](std::string_view bytes) { hasher.update(bytes); });
    return hasher.finish();
}

bool has_digests(const Path& file, const Digests& expected) {
    return std::ranges::includes(digest_file(FileSlice::open(file), expected).whole, expected);
}

std::string to_hex(std::string_view bytes) {
    std::string hex;
    hex.reserve(2 * bytes.size());
    boost::algorithm::hex_lower(bytes.begin(), bytes.end(), std::back_inserter(hex));
    return hex;
}

std::string from_hex(std::string_view hex) {
    std::string bytes;
    for (std::size_t at = 0; at < hex.size(); at += 2) {
        bytes += static_cast<char>(parse_number(hex.substr(at, 2), 16).value());
    }
    return bytes;
}

std::string to_base64(std::string_view bytes) {
    std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
    const auto* input = reinterpret_cast<const unsigned char*>(bytes.data());
    const int size = EVP_EncodeBlock(bytes_of(text), input, static_cast<int>(bytes.size()));
    text.resize(static_cast<std::size_t>(size));
    return text;
}

std::string from_base64(std::string_view text) {
    std::string bytes(text.size(), '\0');
    const int size = EVP_DecodeBlock(bytes_of(bytes), reinterpret_cast<const unsigned char*>(text.data()),
                                     static_cast<int>(text.size()));
    // OpenSSL decodes the padding too.
    const auto padding = static_cast<int>(text.size() - (text.find_last_not_of('=') + 1));
    bytes.resize(static_cast<std::size_t>(std::max(size - padding, 0)));
    return bytes;
}

std::string random_hex(std::size_t bytes) {
    std::string random(bytes, '\0');
    if (RAND_bytes(bytes_of(random), static_cast<int>(bytes)) != 1) {
        throw Error("OpenSSL cannot get random numbers",
                    "Before Linux 3.17 it needs /dev/random and /dev/urandom: in a chroot, mount /dev.",
                    Error::Kind::local);
    }
    return to_hex(random);
}

} // namespace mirror::util
