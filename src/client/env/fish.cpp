#include "mirror/client/env/shell.hpp"
#include "wrappers.hpp"

#include <fmt/core.h>

namespace mirror::env {

std::string fish_exports(const Setup& setup, const std::string& folder) {
    const auto word = [&](std::string_view text) {
        const auto plain = util::replace_all(text, k_folder, folder);
        return fmt::format("'{}'", util::replace_all(util::replace_all(plain, "\\", "\\\\"), "'", "\\'"));
    };
    std::string script;
    for (const auto& variable : setup.variables) {
        if (variable.value.empty()) {
            // Erasing a universal variable would last, so one is only hidden from programs.
            script += fmt::format("set -gu {}\n", variable.name);
        } else if (variable.separator.empty()) {
            script += fmt::format("set -gx {} {}\n", variable.name, word(variable.value));
        } else {
            script += fmt::format("string match -qr -- (string escape --style=regex -- {1})'$' \"${0}\"\n"
                                  "or set -gx {0} (string join -n -- {2} \"${0}\" {1})\n",
                                  variable.name, word(variable.value), word(variable.separator));
        }
    }
    for (const auto& wrapper : setup.wrappers) {
        if (fits_on_path(folder)) {
            script += fmt::format("set -gx PATH {0} (for _mirror_entry in $PATH; test $_mirror_entry = {0}; "
                                  "or echo $_mirror_entry; end)\n",
                                  word(wrapper.folder()));
        }
    }
    return script + "set -e _mirror_entry\ntrue\n";
}

} // namespace mirror::env
