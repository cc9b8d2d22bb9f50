#include "rc_files.hpp"

#include <fmt/core.h>

namespace mirror::doctor {
namespace {

std::string_view unquoted(std::string_view value) {
    if (value.starts_with('"') || value.starts_with('\'')) {
        return util::cut(value.substr(1), value.substr(0, 1)).before;
    }
    return util::trim(util::cut(value, " #").before);
}

Cure comment_out(const util::Path& file, std::size_t line) {
    return {"That outranks the shell's settings. Make the line a comment:",
            {fmt::format("sed -i --follow-symlinks '{}s/^/#/' {}", line, util::shell_quote(file.string()))}};
}

} // namespace

RcFiles::RcFiles(const Client& client, const std::vector<util::Path>& files, Rank rank) {
    constexpr std::string_view k_separators = " \t=:";
    const auto folder = client.environment.get("MIRROR_CLIENT_FOLDER");
    for (const auto& file : files) {
        std::error_code unreachable;
        const auto text =
            fs::is_regular_file(file, unreachable) ? util::try_read_file(file).value_or("") : "";
        const bool yields = rank == Rank::yields || (!folder.empty() && file.string().starts_with(folder));
        for (std::size_t number = 0; auto line : util::split(text, '\n')) {
            ++number;
            line = util::trim(line);
            const auto key = line.substr(0, line.find_first_of(k_separators));
            if (key.empty() || !util::is_word(key, "-_.")) {
                continue;
            }
            line.remove_prefix(std::min(line.size(), line.find_first_not_of(k_separators, key.size())));
            // One of curl's short options, where case tells -x from -X.
            const auto name =
                key.size() == 2 && key[0] == '-'
                    ? std::string(key)
                    : util::to_lower(util::replace_all(util::replace_all(key, "-", ""), "_", ""));
            m_settings.emplace_back(name, Setting{fmt::format("{} in {}", key, file.string()),
                                                  std::string(unquoted(line)),
                                                  yields ? client.set_up : comment_out(file, number)});
        }
    }
}

std::optional<Setting> RcFiles::find(const util::Strings& keys) const {
    const auto found = std::find_if(m_settings.rbegin(), m_settings.rend(),
                                    [&](const auto& setting) { return util::has(keys, setting.first); });
    return found == m_settings.rend() ? std::nullopt : std::optional(found->second);
}

} // namespace mirror::doctor
