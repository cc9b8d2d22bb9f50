#pragma once

#include "input.hpp"
#include "mirror/util/handle.hpp"

#include <archive.h>

#include <exception>

namespace mirror::bundle {

constexpr mode_t k_content_mode = 0644;
constexpr mode_t k_program_mode = 0755;

/// Writes an uncompressed pax tar of regular files.
class TarWriter : util::Immovable {
public:
    explicit TarWriter(util::Sink output);

    /// `size` bytes must follow through `write`.
    void begin_member(std::string_view name, std::uint64_t size, mode_t mode = k_content_mode);
    void write(std::string_view bytes);
    void finish();

private:
    void check(la_ssize_t result) const;

    util::Sink m_output;
    std::exception_ptr m_failure; ///< Kept aside, because it must not unwind through libarchive.
    util::Handle<archive, archive_write_free> m_archive;
};

/// Reads a tar in one pass, without seeking.
class TarReader : util::Immovable {
public:
    struct Header {
        std::string name;
        std::uint64_t size;
        mode_t mode;
    };

    explicit TarReader(Input& input);

    /// Nothing at the end. Throws if the tar is cut short, has anything after its end, or holds something
    /// other than regular files.
    std::optional<Header> next();
    void read_member(const util::Sink& sink);
    /// Where the latest header starts.
    std::uint64_t position() const;
    /// False once it has read a header that another tar might interpret differently.
    bool is_plain() const { return m_is_plain; }

private:
    std::size_t read_block();
    std::string latest_header() const;
    void check(la_ssize_t result) const;
    void require_clean_end();

    Input& m_input;
    std::string m_block;
    std::size_t m_block_length = 0;
    /// The last bytes before the block, where a header may have begun.
    std::string m_before_block;
    bool m_is_plain = true;
    std::uint64_t m_bytes_read = 0;
    std::uint64_t m_end_of_nonzero = 0;
    bool m_exhausted = false;
    std::exception_ptr m_failure;
    util::Handle<archive, archive_read_free> m_archive;
};

} // namespace mirror::bundle
