#pragma once

#include "mirror/bundle/index.hpp"
#include "mirror/bundle/signature.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::bundle {

class Input;
class TarReader;

/// Reads a bundle in one pass. Every Error names the bundle.
class Reader {
public:
    /// Reads the index and its signature. If `trust` has keys, one of them must have signed it. For a split
    /// bundle, `path` may be FILE or any part.
    explicit Reader(const util::Path& path, const Trust& trust = {});
    Reader(Reader&&) noexcept;
    ~Reader();

    /// The file, or the first part.
    const util::Path& path() const;
    const Index& index() const { return m_index; }
    /// The SHA-256 of index.json, which identifies the whole bundle.
    const std::string& digest() const { return m_digest; }

    /// True if there is a signature, whoever made it.
    bool is_signed() const { return m_signature.has_value(); }
    /// The key that the signature matches, if one is known. Only a key with a file is trusted.
    const std::optional<PublicKey>& signer() const { return m_signer; }

    /// Checks a split bundle's parts against FILE.sha256. Call it instead of `read_members`.
    void check_parts(util::Progress& progress);

    /// Checks every member, and writes its content to the file that `destination` gives, if any. Programs are
    /// only checked.
    void read_members(const std::function<std::optional<util::Path>(const Member&)>& destination,
                      util::Progress& progress);

    /// Adds the bundle's path to `error`, and a remedy if it has none.
    util::Error blame(const util::Error& error) const;

private:
    std::string read_front();
    void check_signature(std::string_view text, const Trust& trust);
    void advance();
    void check_program(const Program& program);
    void read_member(const Member& member, const util::Sink& on_stored, const util::Sink& on_content);

    std::unique_ptr<Input> m_input;
    std::unique_ptr<TarReader> m_tar;
    /// The name of the member whose content comes next.
    std::optional<std::string> m_next;
    mode_t m_next_mode = 0;
    std::optional<std::string> m_signature;
    std::optional<PublicKey> m_signer;
    Index m_index;
    std::string m_digest;
};

} // namespace mirror::bundle
