#pragma once

#include "mirror/client/env/setup.hpp"

namespace mirror::env {

/// A folder on PATH with this in its path holds a wrapper, of this setup or of another.
constexpr std::string_view k_wrappers_name = "mirror-wrappers";

/// A sh function that prints the first program of a name on PATH that is not a wrapper.
constexpr std::string_view k_find_real_function = R"sh(_mirror_real() { # NAME
    _mirror_rest=${PATH-}:
    while [ -n "$_mirror_rest" ]; do
        _mirror_found=${_mirror_rest%%:*} _mirror_rest=${_mirror_rest#*:}
        _mirror_found=${_mirror_found:-.}/$1
        case $_mirror_found in *mirror-wrappers*) continue ;; esac
        if [ -f "$_mirror_found" ] && [ -x "$_mirror_found" ] && ! [ "$_mirror_found" -ef "$0" ]; then
            printf '%s\n' "$_mirror_found"
            break
        fi
    done
}
)sh";

/// PATH has no way to quote a colon.
inline bool fits_on_path(std::string_view folder) {
    return !util::contains(folder, ":");
}

/// Those for sudo, which passes `variables` on, and for Bazel.
std::vector<Wrapper> make_wrappers(const std::vector<Variable>& variables);

} // namespace mirror::env
