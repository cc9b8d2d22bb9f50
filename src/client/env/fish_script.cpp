// Writes a Setup as a script for fish.

#include "mirror/client/env/shell.hpp"
#include "mirror/client/env/undo.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "tool_settings.hpp"
#include "wrappers.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

/// It first takes out what an earlier set-up appended.
constexpr std::string_view k_fish_append = R"fish(function _mirror_append -a name separator text
    set -l added MIRROR_ADDED_$name
    set -l own (string replace -- "$separator$$added$separator" $separator "$separator$$name$separator")
    set -gx $name (string join -n -- $separator (string trim -c $separator -- "$own") $text)
    set -gx $added $text
end
)fish";

} // namespace

std::string fish_exports(const Setup& setup, const std::string& folder) {
    const auto word = [&](std::string_view text) {
        const auto plain = util::replace_all(text, k_folder, folder);
        return fmt::format("'{}'", util::replace_all(util::replace_all(plain, "\\", "\\\\"), "'", "\\'"));
    };
    auto script =
        fmt::format("if not test -O {0}; or test -L {0}; or not test -r {1}\n"
                    "mirror env --server {2} --fingerprint {3} --shell fish | source\nelse\n{4}{5}",
                    word(k_folder), word(in_folder(k_truststore_name)), word(setup.server_with_login()),
                    tls::fingerprint(setup.authority), fish_undo(setup).save, k_fish_append);
    for (const auto& variable : setup.variables) {
        if (variable.value.empty()) {
            // Erasing a universal variable would be permanent, so it is only hidden from programs.
            script += fmt::format("set -gu {}\n", variable.name);
        } else if (variable.separator.empty()) {
            script += fmt::format("set -gx {} {}\n", variable.name, word(variable.value));
        } else {
            script += fmt::format("_mirror_append {} {} {}\n", variable.name, word(variable.separator),
                                  word(variable.value));
        }
    }
    for (const auto& wrapper : setup.wrappers) {
        if (fits_on_path(folder)) {
            script += fmt::format("set -gx PATH {} $PATH\n", word(wrapper.folder()));
        }
    }
    return script + "functions -e _mirror_append\nend\n";
}

} // namespace mirror::env
