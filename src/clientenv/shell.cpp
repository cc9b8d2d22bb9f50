#include "mirror/clientenv/shell.hpp"

#include <fmt/core.h>

namespace mirror::clientenv {
namespace {

constexpr std::string_view k_functions = R"sh(_mirror_content() { # DESTINATION TEXT BASE...
    _mirror_self=$1 _mirror_text=$2
    shift 2
    for _mirror_base in "$@"; do
        if [ -r "$_mirror_base" ] && [ "$_mirror_base" != "$_mirror_self" ]; then
            while IFS= read -r _mirror_line || [ -n "$_mirror_line" ]; do
                printf '%s\n' "$_mirror_line"
            done <"$_mirror_base"
            break
        fi
    done
    printf '%s' "$_mirror_text"
}
_mirror_write() { # DESTINATION COMMAND...
    _mirror_file=$1
    shift
    # Other shells may be reading the file, from this machine or over NFS.
    if command -v mv >/dev/null; then
        "$@" >|"$_mirror_file.$$" && command mv -f "$_mirror_file.$$" "$_mirror_file"
    else
        "$@" >|"$_mirror_file"
    fi
}
)sh";

/// One shell word, in which the folder is the value of $_mirror_folder.
std::string word(std::string_view text) {
    util::Strings pieces;
    for (auto halves = util::cut(text, k_folder);; halves = util::cut(halves.after, k_folder)) {
        pieces.push_back(halves.before.empty() ? "" : util::shell_quote(halves.before));
        if (!halves.found) {
            return util::join(pieces, "\"$_mirror_folder\"");
        }
    }
}

std::string assignments(const Setup& setup) {
    std::string script;
    for (const auto& variable : setup.variables) {
        if (variable.value.empty()) {
            script += fmt::format("unset {}\n", variable.name);
        } else if (variable.separator.empty()) {
            script += fmt::format("export {}={}\n", variable.name, word(variable.value));
        } else {
            script += fmt::format(
                "case ${{{0}-}} in *{1}) ;; *) {0}=${{{0}:+\"${0}{2}\"}}{1} ;; esac\nexport {0}\n",
                variable.name, word(variable.value), variable.separator);
        }
    }
    return script;
}

} // namespace

std::string sh_exports(const Setup& setup, const std::string& folder) {
    return fmt::format("_mirror_folder={}\n{}unset _mirror_folder\n", util::shell_quote(folder),
                       assignments(setup));
}

std::string sh_bootstrap(const Setup& setup) {
    auto script = fmt::format("# Points this shell at the mirror: eval \"$(curl -fsS {}/env.sh)\"\n{}",
                              setup.server, k_functions);
    script +=
        fmt::format("_mirror_folder=${{XDG_CACHE_HOME:-$HOME/.cache}}/mirror/{}\n", setup.folder_name());
    const auto curl = [&](std::string_view arguments, std::string_view page) {
        return fmt::format("curl -q -fsS -g --noproxy '*' {}{}", arguments,
                           word(fmt::format("{}/{}", setup.server, page)));
    };
    const auto path = [](std::string_view name) { return word(fmt::format("{}/{}", k_folder, name)); };

    util::Strings steps = {
        curl(fmt::format("--create-dirs -o {} ", path("ca.pem")), "ca.pem"),
        fmt::format("_mirror_write {} {}", path(k_truststore_name), curl("", k_truststore_name))};
    for (const auto& file : setup.files) {
        auto step =
            fmt::format("_mirror_write {0} _mirror_content {0} {1}", path(file.name), word(file.text));
        for (const auto& base : file.bases) {
            step += base.starts_with('$') ? fmt::format(" \"${{{}-}}\"", base.substr(1)) : " " + word(base);
        }
        steps.push_back(step);
    }
    return script + fmt::format(R"sh(if {}
then
{}unset -f _mirror_content _mirror_write
unset _mirror_folder _mirror_file _mirror_self _mirror_text _mirror_base _mirror_line
else
echo "mirror: cannot set up $_mirror_folder. Set XDG_CACHE_HOME to a folder that you may write to." >&2
false
fi
)sh",
                                util::join(steps, " &&\n"), assignments(setup));
}

} // namespace mirror::clientenv
