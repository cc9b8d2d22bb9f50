#pragma once

#include "mirror/client/env/setup.hpp"

namespace mirror::env {

/// Any folder on PATH whose path contains this holds a wrapper, perhaps of another setup.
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

/// Makes the wrappers for Bazel and ssh, for Maven if there is a login, and one for sudo that passes the
/// setup's variables on.
std::vector<Wrapper> make_wrappers(const Setup& setup);

} // namespace mirror::env
