#pragma once

#include "mirror/ecosystems/held_files.hpp"
#include "mirror/model/snapshot.hpp"

namespace mirror::ecosystems::apt {

/// What a suite's InRelease or Release file says of its indexes.
class Release {
public:
    /// `url` is the file's own.
    Release(util::Url url, std::string_view text);

    struct Index {
        /// By its hash if the suite allows that, and by its name.
        std::vector<util::Url> urls;
        /// Empty if the release does not give it.
        std::string sha256;
    };
    /// The compressed forms of an index such as "main/binary-amd64/Packages", in the order that apt tries
    /// them.
    std::vector<Index> forms_of(const std::string& name) const;
    /// The names of all its Packages files, without compression.
    util::Strings package_lists() const;

private:
    util::Url m_url;
    bool m_is_by_hash = false;
    // By path.
    std::map<std::string, std::string> m_digests;
    std::map<std::string, std::string> m_sha512s;
};

/// As Ecosystem::unlisted.
util::Strings unlisted(const util::Url& replaced, const model::Snapshot& snapshot, HeldFiles& held);

} // namespace mirror::ecosystems::apt
