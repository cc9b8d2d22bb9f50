#include "mirror/client/env/undo.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

/// PATH is not among them, since what has been added to it since, such as a virtualenv, must stay.
std::string changed_names(const Setup& setup) {
    // A later set-up may change these, even if this one does not.
    util::Strings names = {"CONDARC", "HF_HUB_DISABLE_XET", "ftp_proxy", "FTP_PROXY",
                           "PIP_NO_PARTIAL_CLONE_FOR_BROKEN_GIT_SERVER"};
    for (const auto& variable : setup.variables) {
        util::add_once(names, variable.name);
        if (!variable.separator.empty()) {
            names.push_back(fmt::format("{}{}", k_added_prefix, variable.name));
        }
    }
    return util::join(names, " ");
}

constexpr std::string_view k_sh_unwrap = R"sh(_mirror_rest=${PATH-}: _mirror_text=
while [ -n "$_mirror_rest" ]; do
    _mirror_name=${_mirror_rest%%:*} _mirror_rest=${_mirror_rest#*:}
    case $_mirror_name in */mirror-wrappers/*)
        case :${MIRROR_WAS_PATH-}: in *:"$_mirror_name":*) ;; *) continue ;; esac
    esac
    _mirror_text=$_mirror_text:$_mirror_name
done
[ -z "${PATH-}" ] || PATH=${_mirror_text#:}
)sh";

// A variable that was not exported comes back as such, since its copy is not exported either.
constexpr std::string_view k_sh_save = R"sh(if [ -z "${{MIRROR_UNDO-}}" ]; then
    export MIRROR_UNDO='{}' MIRROR_WAS_PATH="${{PATH-}}"
    _mirror_rest="$MIRROR_UNDO " _mirror_text=$(export -p)
    while [ -n "$_mirror_rest" ]; do
        _mirror_name=${{_mirror_rest%% *}} _mirror_rest=${{_mirror_rest#* }}
        eval "if [ -n \"\${{$_mirror_name+set}}\" ]; then MIRROR_WAS_$_mirror_name=\$$_mirror_name; fi"
        case $_mirror_text in *" $_mirror_name="*) export "MIRROR_WAS_$_mirror_name" ;; esac
    done
fi
{})sh";

constexpr std::string_view k_sh_restore =
    R"sh(# Puts this shell back as it was before it was pointed at the mirror.
case ${{MIRROR_UNDO-}} in '' | *[!A-Za-z0-9_\ ]*) ;; *)
{}_mirror_rest="$MIRROR_UNDO " _mirror_text=$(export -p)
while [ -n "$_mirror_rest" ]; do
    _mirror_name=${{_mirror_rest%% *}} _mirror_rest=${{_mirror_rest#* }}
    unset "$_mirror_name"
    eval "if [ -n \"\${{MIRROR_WAS_$_mirror_name+set}}\" ]; then $_mirror_name=\$MIRROR_WAS_$_mirror_name; fi"
    case $_mirror_text in *" MIRROR_WAS_$_mirror_name="*) export "$_mirror_name" ;; esac
    unset "MIRROR_WAS_$_mirror_name"
done
unset MIRROR_UNDO MIRROR_WAS_PATH _mirror_rest _mirror_text _mirror_name
esac
)sh";

constexpr std::string_view k_fish_unwrap = R"fish(set -gx PATH (for _mirror_name in $PATH
    if not string match -q '*/mirror-wrappers/*' -- $_mirror_name; or contains -- $_mirror_name $MIRROR_WAS_PATH
        printf '%s\n' $_mirror_name
    end
end)
)fish";

constexpr std::string_view k_fish_save = R"fish(if test -z "$MIRROR_UNDO"
    set -gx MIRROR_UNDO '{}'
    set -gx MIRROR_WAS_PATH $PATH
    for _mirror_name in (string split ' ' -- $MIRROR_UNDO)
        if set -qx $_mirror_name
            set -gx MIRROR_WAS_$_mirror_name $$_mirror_name
        else if set -q $_mirror_name
            set -gu MIRROR_WAS_$_mirror_name $$_mirror_name
        end
    end
end
{}set -e _mirror_name
)fish";

constexpr std::string_view k_fish_restore = R"fish(if test -n "$MIRROR_UNDO"
{}for _mirror_name in (string split ' ' -- $MIRROR_UNDO)
    set -l was MIRROR_WAS_$_mirror_name
    set -eg $_mirror_name
    if set -qx $was
        set -gx $_mirror_name $$was
    else if set -q $was
        set -gu $_mirror_name $$was
    end
    set -eg $was
end
set -eg MIRROR_UNDO MIRROR_WAS_PATH
set -e _mirror_name
end
true
)fish";

constexpr std::string_view k_powershell_unwrap = R"ps(if ($env:OS -ne 'Windows_NT') {
    $env:PATH = @($env:PATH.Split(':') | Where-Object {
        $_ -notlike '*/mirror-wrappers/*' -or "$env:MIRROR_WAS_PATH".Split(':') -ccontains $_ }) -join ':'
}
)ps";

constexpr std::string_view k_powershell_save = R"ps(if (-not $env:MIRROR_UNDO) {{
    $env:MIRROR_UNDO = '{}'
    foreach ($name in $env:MIRROR_UNDO.Split(' ') + 'PATH') {{
        if (Test-Path "env:$name") {{ Set-Item "env:MIRROR_WAS_$name" (Get-Item "env:$name").Value }}
    }}
}}
{})ps";

// The copies go last, since on Windows two names that differ in case share one.
constexpr std::string_view k_powershell_restore = R"ps(if ($env:MIRROR_UNDO) {{ & {{
{}foreach ($name in $env:MIRROR_UNDO.Split(' ')) {{
    Remove-Item "env:$name" -ErrorAction Ignore
    if (Test-Path "env:MIRROR_WAS_$name") {{ Set-Item "env:$name" (Get-Item "env:MIRROR_WAS_$name").Value }}
}}
Remove-Item env:MIRROR_WAS_*, env:MIRROR_UNDO
}} }}
)ps";

// Values pass through a loop's variables, which cmd does not read as syntax.
constexpr std::string_view k_cmd_save =
    R"cmd(if not defined MIRROR_UNDO for /f "tokens=1* delims==" %%a in ('set') do @for %%n in ({0}) do @if /i "%%a"=="%%n" set "MIRROR_WAS_%%n=%%b"
if not defined MIRROR_UNDO set "MIRROR_UNDO={0}"
)cmd";

constexpr std::string_view k_cmd_restore = R"cmd(@if not defined MIRROR_UNDO exit /b 0
@for %%n in (%MIRROR_UNDO%) do @set "%%n="
@for /f "tokens=1* delims==" %%a in ('set') do @for %%n in (%MIRROR_UNDO%) do @if /i "%%a"=="MIRROR_WAS_%%n" set "%%n=%%b"
@for %%n in (%MIRROR_UNDO%) do @set "MIRROR_WAS_%%n="
@set "MIRROR_UNDO="
@exit /b 0
)cmd";

} // namespace

UndoScripts sh_undo(const Setup& setup) {
    return {fmt::format(k_sh_save, changed_names(setup), k_sh_unwrap),
            fmt::format(k_sh_restore, k_sh_unwrap)};
}

UndoScripts fish_undo(const Setup& setup) {
    return {fmt::format(k_fish_save, changed_names(setup), k_fish_unwrap),
            fmt::format(k_fish_restore, k_fish_unwrap)};
}

UndoScripts powershell_undo(const Setup& setup) {
    return {fmt::format(k_powershell_save, changed_names(setup), k_powershell_unwrap),
            fmt::format(k_powershell_restore, k_powershell_unwrap)};
}

UndoScripts cmd_undo(const Setup& setup) {
    return {fmt::format(k_cmd_save, changed_names(setup)), std::string(k_cmd_restore)};
}

} // namespace mirror::env
