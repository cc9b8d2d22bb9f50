#pragma once

#include "client.hpp"

namespace mirror::doctor {

/// Reads the "key = value" files of curl, wget, pip, npm and conda, whose syntaxes are near enough for the
/// few keys that matter.
class RcFiles {
public:
    /// Whether setting the shell up again overrides what the files say.
    enum class Rank { yields, outranks };

    /// The file that wins comes last. Those that are not there are passed over.
    RcFiles(const Client& client, const std::vector<util::Path>& files, Rank rank);

    /// The last setting of any of `keys`, which are in lower case and have no hyphen or underscore.
    std::optional<Setting> find(const util::Strings& keys) const;

private:
    std::vector<std::pair<std::string, Setting>> m_settings;
};

} // namespace mirror::doctor
