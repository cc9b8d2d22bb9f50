#pragma once

#include "mirror/bundle/index.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::bundle {

class TarReader;

/// Reads a bundle in one pass. Every Error names the bundle.
class Reader {
public:
    /// Reads as far as the end of the index.
    explicit Reader(util::Path path);
    Reader(Reader&&) noexcept;
    ~Reader();

    const util::Path& path() const { return m_path; }
    const Index& index() const { return m_index; }
    /// The SHA-256 of index.json, which identifies the whole bundle.
    const std::string& digest() const { return m_digest; }

    /// Checks every member, and writes its content to the file that `destination` gives, if any.
    void read_members(const std::function<std::optional<util::Path>(const Member&)>& destination,
                      util::Progress& progress);

    /// `error` as a fault of this bundle.
    util::Error blame(const util::Error& error) const;

private:
    void read_member(const Member& member, const util::Sink& on_stored, const util::Sink& on_content);

    util::Path m_path;
    std::unique_ptr<TarReader> m_tar;
    Index m_index;
    std::string m_digest;
};

} // namespace mirror::bundle
