#pragma once

#include "mirror/ecosystems/apt/sources.hpp"
#include "mirror/ecosystems/pack_context.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/process.hpp"
#include "release.hpp"

namespace mirror::ecosystems::apt {

/// A system with nothing installed, in the pack's scratch folder, for this machine's apt to resolve in. Apt
/// reads none of the machine's own settings or hooks there.
class EmptySystem {
public:
    EmptySystem(const AptSources& sources, const std::string& platform, model::Entry entry,
                PackContext& context);

    enum class OnBadSource { warn, fail };
    /// Has apt fetch the indexes, and check their signatures.
    void update(OnBadSource policy);

    /// What installing these would download, here or on the target.
    std::vector<PinnedFile> packages(const util::Strings& names, bool recommends,
                                     const model::Entry& entry) const;
    /// What `apt-get update` would download, as upstream signed it.
    std::vector<PinnedFile> indexes(const model::Entry& entry) const;

private:
    void write_sources(const AptSources& sources);
    util::Outcome run(util::Strings arguments) const;
    /// `status` names the file that says what is installed.
    std::vector<PinnedFile> downloads(const util::Strings& names, bool recommends, const char* status,
                                      const model::Entry& entry) const;
    /// Undoes any rewrite of a URL that apt gives, and restores its login.
    util::Url original(const std::string& url) const;
    PinnedFile fetch_index(const Release& release, const std::string& name, const model::Entry& entry) const;

    PackContext& m_context;
    model::Entry m_entry;
    std::string m_platform;
    util::Path m_root;
    /// Apt cannot name a keyring whose path has a space, as the store's may.
    util::TempFolder m_keys{fs::temp_directory_path()};
    /// Each source's own URL, by the one that apt uses.
    std::map<std::string, std::string, std::greater<>> m_originals;
};

} // namespace mirror::ecosystems::apt
