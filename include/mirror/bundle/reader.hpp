#pragma once

#include "mirror/bundle/index.hpp"
#include "mirror/bundle/signature.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::bundle {

class Input;
class TarReader;

constexpr const char* k_damaged_remedy = "Copy the bundle across again. Or keep what is intact with `mirror "
                                         "import --salvage`, and send only the rest.";

/// Which parts of a split bundle must be there, and whole.
enum class Parts { all, first };

/// What decides where `mirror` puts each member in the tar, beside the index itself.
struct TarLayout {
    std::uint64_t index_size = 0;
    bool is_signed = false;
};

/// Reads a bundle in one pass. Every Error names the bundle.
class Reader {
public:
    /// Reads the index and its signature. If `trust` has keys, one of them must have signed it. For a split
    /// bundle, `path` may be FILE or any part.
    explicit Reader(const util::Path& path, const Trust& trust = {}, Parts parts = Parts::all);
    /// For a bundle that has failed to open with all its parts. Nothing if it is a pipe, or its index is at
    /// fault.
    static std::optional<Reader> try_first_part(const util::Path& path, const Trust& trust);
    Reader(Reader&&) noexcept;
    ~Reader();

    /// The file, or the first part.
    const util::Path& path() const;
    const Index& index() const { return *m_index; }
    /// The SHA-256 of index.json, which identifies the whole bundle.
    const std::string& digest() const { return m_digest; }

    /// True if there is a signature, whoever made it.
    bool is_signed() const { return m_signature.has_value(); }
    /// The key that the signature matches, if one is known. Only a key with a file is trusted.
    const std::optional<PublicKey>& signer() const { return m_signer; }

    /// Checks a split bundle's parts against FILE.sha256. Call it instead of `read_members`.
    void check_parts(util::Progress& progress);

    /// Any of them may be unset.
    struct Handlers {
        /// The file to write a member's content to, if any.
        std::function<std::optional<util::Path>(const Member&)> destination{};
        std::function<void(const Member&, util::ChunkDigests)> on_intact{};
        /// If set, reading goes on after a member whose content is wrong.
        std::function<void(const Member&, const util::Error&)> on_damaged{};
    };
    /// Checks every member, and all else in the tar. Programs are only checked.
    void read_members(const Handlers& handlers, util::Progress& progress);

    /// Adds the bundle's path to `error`, and a remedy if it has none.
    util::Error blame(const util::Error& error) const;

private:
    friend class Archive;

    std::string read_front();
    void check_signature(std::string_view text, const Trust& trust);
    void advance();
    void advance_in_front();
    void throw_deferred() const;
    std::string url_of(const Member& member) const;
    void check_program(const Program& program);
    void read_member(const Member& member, const Handlers& handlers, const util::Sink& on_stored);

    std::unique_ptr<Input> m_input;
    std::unique_ptr<TarReader> m_tar;
    /// The name of the member whose content comes next.
    std::optional<std::string> m_next;
    mode_t m_next_mode = 0;
    std::optional<std::string> m_signature;
    std::optional<PublicKey> m_signer;
    std::optional<util::Error> m_failure;
    std::shared_ptr<const Index> m_index;
    TarLayout m_layout;
    std::string m_digest;
};

} // namespace mirror::bundle
