#include "mirror/util/chunks.hpp"

#include "mirror/util/digest.hpp"

#include <boost/endian/conversion.hpp>
#include <openssl/sha.h>

namespace mirror::util {
namespace {

// OpenSSL's newer interface hides the state, which is why these use the deprecated one.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

SHA256_CTX initial_context() {
    SHA256_CTX context;
    SHA256_Init(&context);
    return context;
}

void hash_bytes(SHA256_CTX& context, std::string_view bytes) {
    SHA256_Update(&context, bytes.data(), bytes.size());
}

std::string final_hex(SHA256_CTX& context) {
    std::string digest(SHA256_DIGEST_LENGTH, '\0');
    SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &context);
    return to_hex(digest);
}

#pragma GCC diagnostic pop

std::string state_of(const SHA256_CTX& context) {
    std::string state(ChunkDigests::k_state_size, '\0');
    for (auto* next = reinterpret_cast<unsigned char*>(state.data()); const auto word : context.h) {
        boost::endian::store_big_u32(next, word);
        next += sizeof word;
    }
    return state;
}

SHA256_CTX context_after(std::uint64_t bytes, std::string_view state) {
    auto context = initial_context();
    for (const auto* next = reinterpret_cast<const unsigned char*>(state.data()); auto& word : context.h) {
        word = boost::endian::load_big_u32(next);
        next += sizeof word;
    }
    context.Nl = static_cast<SHA_LONG>(bytes * 8);
    context.Nh = static_cast<SHA_LONG>((bytes * 8) >> 32U);
    return context;
}

} // namespace

bool ChunkDigests::matches(std::uint64_t chunk, std::string_view bytes) const {
    if (bytes.size() != range_of(chunk).length) {
        return false;
    }
    const auto state_after = [&](std::uint64_t number) {
        return std::string_view(states).substr(number * k_state_size, k_state_size);
    };
    auto context =
        chunk == 0 ? initial_context() : context_after(chunk * k_chunk_size, state_after(chunk - 1));
    hash_bytes(context, bytes);
    return chunk + 1 == chunk_count(size) ? final_hex(context) == sha256
                                          : state_of(context) == state_after(chunk);
}

ChunkHasher::ChunkHasher() : m_context(std::make_shared<SHA256_CTX>(initial_context())) {}

void ChunkHasher::update(std::string_view bytes) {
    while (!bytes.empty()) {
        const auto used = m_digests.size % k_chunk_size;
        if (used == 0 && m_digests.size > 0) {
            m_digests.states += state_of(*m_context);
        }
        const auto piece = bytes.substr(0, k_chunk_size - used);
        hash_bytes(*m_context, piece);
        m_digests.size += piece.size();
        bytes.remove_prefix(piece.size());
    }
}

ChunkDigests ChunkHasher::finish() {
    m_digests.sha256 = final_hex(*m_context);
    return std::move(m_digests);
}

} // namespace mirror::util
