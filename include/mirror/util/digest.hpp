#pragma once

#include "mirror/util/chunks.hpp"
#include "mirror/util/file.hpp"

#include <map>
#include <memory>

struct evp_md_ctx_st;

namespace mirror::util {

/// Lower-case hex digests by the name of their algorithm.
using Digests = std::map<std::string, std::string>;

/// The length in hex digits of "md5", "sha1", "sha256" or "sha512"; 0 for any other name.
std::size_t digest_length(std::string_view algorithm);

class Hasher {
public:
    explicit Hasher(const std::string& algorithm = "sha256");

    void update(std::string_view bytes);
    /// The raw digest. Nothing may be added afterwards.
    std::string finish();
    std::string finish_hex();

private:
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> m_context;
};

std::string sha256_hex(std::string_view bytes);

struct FileDigests {
    /// Always has "sha256".
    Digests whole;
    ChunkDigests chunks;
};

/// Gives the SHA-256 of a file and its digest under each algorithm in `also`, from one pass.
class FileHasher {
public:
    explicit FileHasher(const Digests& also = {});

    void update(std::string_view bytes);
    FileDigests finish();

private:
    ChunkHasher m_sha256;
    std::map<std::string, Hasher> m_others;
};

FileDigests digest_file(const FileSlice& file, const Digests& also = {});

bool has_digests(const Path& file, const Digests& expected);

std::string to_hex(std::string_view bytes);
/// `hex` must be pairs of hex digits.
std::string from_hex(std::string_view hex);
std::string to_base64(std::string_view bytes);
/// Empty if `text` is not base64.
std::string from_base64(std::string_view text);
std::string random_hex(std::size_t bytes);

} // namespace mirror::util
