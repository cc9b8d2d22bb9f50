// Writes a Setup as a script for cmd or PowerShell. PowerShell's also runs on other systems.

#include "mirror/client/env/shell.hpp"
#include "mirror/client/env/truststore.hpp"
#include "mirror/client/env/undo.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "mirror/util/digest.hpp"
#include "tool_settings.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

/// The text with its percent signs doubled, and `folder` for `k_folder`.
std::string cmd_text(std::string_view text, std::string_view folder) {
    return util::replace_all(util::replace_all(text, "%", "%%"), k_folder, folder);
}

/// Delayed expansion keeps a & in the folder's name from being read as syntax.
std::string cmd_write_file(std::string_view name, std::string_view text) {
    std::string script;
    for (const auto line : util::split(util::trim(text), '\n')) {
        script += fmt::format("{}\"!_mirror_path!\\{}\" echo {}\n", script.empty() ? ">" : ">>", name,
                              cmd_text(line, "!_mirror_folder!"));
    }
    return script;
}

/// A batch file can write only text, which certutil then decodes.
std::string hex_lines(std::string_view bytes) {
    constexpr std::size_t k_bytes_a_line = 32;
    std::string text;
    for (std::size_t i = 0; i < bytes.size(); i += k_bytes_a_line) {
        text += util::to_hex(bytes.substr(i, k_bytes_a_line)) + '\n';
    }
    return text;
}

std::string cmd_write_files(const Setup& setup) {
    // Only direct hosts need public roots. Cmd cannot read those of Windows, so this machine's are sent.
    const auto certificates =
        setup.direct.empty() ? util::Strings{setup.authority} : roots_with(setup.authority);
    std::string pem;
    for (const auto& certificate : certificates) {
        pem += tls::to_pem(certificate);
    }
    std::string script;
    for (const auto& file : setup.files) {
        script += cmd_write_file(file.name, file.name == k_roots_name ? pem : file.text);
    }
    return script + cmd_write_file("undo.cmd", cmd_undo().undo) +
           cmd_write_file("ca.txt", hex_lines(java_truststore(certificates)));
}

/// Quotes in a value would expose a & or | to the parser. Such a value is therefore built with delayed
/// expansion, and passed out of `setlocal` through a file.
std::string cmd_append_with_quotes(const Variable& variable) {
    return fmt::format(
        R"cmd(setlocal EnableDelayedExpansion
set _mirror_value={1}
if defined MIRROR_WAS_{0} set "_mirror_value=!MIRROR_WAS_{0}!{2}!_mirror_value!"
if not "!_mirror_value:~0,1021!"=="!_mirror_value!" echo mirror: {0} is cut at 1021 characters. Use env.ps1. 1>&2
>"!_mirror_path!\value.txt" echo !_mirror_value!
endlocal
set /p {0}=<"%_mirror_path%\value.txt"
)cmd",
        variable.name, cmd_text(util::replace_all(variable.value, "|", "^|"), "!_mirror_folder!"),
        variable.separator);
}

/// It appends to the value from before the first set-up, so that set-ups do not pile up.
std::string cmd_assignment(const Variable& variable) {
    const auto value = cmd_text(variable.value, "%_mirror_folder%");
    if (variable.separator.empty()) {
        return fmt::format("set \"{}={}\"\n", variable.name, value);
    }
    if (util::contains(value, "\"")) {
        return cmd_append_with_quotes(variable);
    }
    return fmt::format(R"cmd(set "{0}={1}"
if defined MIRROR_WAS_{0} set "{0}=%MIRROR_WAS_{0}%{2}%{0}%"
)cmd",
                       variable.name, value, variable.separator);
}

std::string cmd_assignments(const std::vector<Variable>& variables) {
    std::string script;
    for (const auto& variable : variables) {
        script += cmd_assignment(variable);
    }
    return script;
}

// These use only what Windows PowerShell 5.1 has.
constexpr std::string_view k_powershell_functions = R"ps($ErrorActionPreference = 'Stop'
function Write-Bytes($path, [byte[]] $bytes) {
    $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($path))
    [IO.File]::WriteAllBytes("$path.$PID", $bytes)
    Move-Item -Force -LiteralPath "$path.$PID" -Destination $path
}
function Write-Text($path, $text, $bases) {
    $base = @($bases | Where-Object { $_ -and $_ -cne $path -and [IO.File]::Exists($_) })
    if ($base) { $text = [IO.File]::ReadAllText($base[0]) + "`n" + $text }
    Write-Bytes $path ([Text.Encoding]::UTF8.GetBytes($text))
}
function Get-Own($value, $earlier) {
    if ($earlierFolder -and "$value".StartsWith("$earlierFolder/")) { $earlier } else { $value }
}
function Get-Roots {
    $store = New-Object Security.Cryptography.X509Certificates.X509Store 'Root', $(
        if ($env:OS -eq 'Windows_NT') { 'CurrentUser' } else { 'LocalMachine' })
    $store.Open('ReadOnly')
    $store.Certificates | ForEach-Object { [Convert]::ToBase64String($_.RawData) }
    $store.Close()
}
function Write-Trust($pem, $jks, $certificates) {
    Write-Text $pem (-join ($certificates | ForEach-Object {
        "-----BEGIN CERTIFICATE-----`n$(($_ -replace '.{64}', "`$&`n").Trim())`n-----END CERTIFICATE-----`n" }))
    $out = New-Object Collections.Generic.List[byte]
    function Add-Number([long] $value, $size) { $out.AddRange([byte[]] [BitConverter]::GetBytes($value)[($size - 1)..0]) }
    function Add-Sized([byte[]] $bytes, $size) { Add-Number $bytes.Length $size; $out.AddRange($bytes) }
    $ascii = [Text.Encoding]::ASCII
    Add-Number 0xFEEDFEED 4; Add-Number 2 4; Add-Number $certificates.Count 4
    foreach ($certificate in $certificates) {
        Add-Number 2 4; Add-Sized $ascii.GetBytes("root-$($out.Count)") 2; Add-Number 0 8
        Add-Sized $ascii.GetBytes('X.509') 2; Add-Sized ([Convert]::FromBase64String($certificate)) 4
    }
    $salt = [Text.Encoding]::BigEndianUnicode.GetBytes('changeit') + $ascii.GetBytes('Mighty Aphrodite')
    $out.AddRange([Security.Cryptography.SHA1]::Create().ComputeHash([byte[]] ($salt + $out.ToArray())))
    Write-Bytes $jks $out.ToArray()
}
function Set-Value($name, $value, $separator) {
    if (-not $value) { Remove-Item "env:$name" -ErrorAction Ignore; return }
    if ($separator) {
        $added = [Environment]::GetEnvironmentVariable("MIRROR_ADDED_$name")
        $own = $separator + [Environment]::GetEnvironmentVariable($name) + $separator
        $own = $own.Replace("$separator$added$separator", $separator).Trim($separator)
        Set-Item "env:MIRROR_ADDED_$name" $value
        if ($own) { $value = $own + $separator + $value }
    }
    Set-Item "env:$name" $value
}
function Add-Wrapper($own, $name, $program, $text) {
    $real = Get-Command $program -All -CommandType Application -ErrorAction Ignore |
        Where-Object { $_.Source -notlike '*mirror-wrappers*' }
    if (-not $real -or $own.Contains(':') -or -not (Get-Command chmod -ErrorAction Ignore)) { return }
    Write-Text "$own/$name" $text
    chmod 755 "$own/$name"
    $env:PATH = (@($own) + @($env:PATH.Split(':') | Where-Object { $_ -cne $own })) -join ':'
}
)ps";

/// One argument, in which the folder is the value of $folder.
std::string powershell_word(std::string_view text) {
    const auto quoted = fmt::format("'{}'", util::replace_all(text, "'", "''"));
    return util::contains(text, k_folder)
               ? fmt::format("({})", util::replace_all(quoted, k_folder, "' + $folder + '"))
               : quoted;
}

std::string powershell_steps(const Setup& setup) {
    std::string script;
    for (const auto& file : setup.files) {
        util::Strings bases;
        for (const auto& base : file.bases) {
            bases.push_back(base.starts_with('$')
                                ? fmt::format("(Get-Own $env:{0} $env:MIRROR_WAS_{0})", base.substr(1))
                                : powershell_word(base));
        }
        if (file.name != k_roots_name) {
            script += fmt::format("Write-Text {} {} @({})\n", powershell_word(in_folder(file.name)),
                                  powershell_word(file.text), util::join(bases, ", "));
        }
    }
    for (const auto& variable : setup.variables) {
        script += fmt::format("Set-Value {} {} {}\n", variable.name, powershell_word(variable.value),
                              powershell_word(variable.separator));
    }
    for (const auto& wrapper : setup.wrappers) {
        script += fmt::format("Add-Wrapper {} {} {} {}\n", powershell_word(wrapper.folder()), wrapper.name,
                              wrapper.program, powershell_word(wrapper.text));
    }
    return script;
}

} // namespace

std::string cmd_bootstrap(const Setup& setup) {
    const auto windows = for_windows(setup);
    const auto script = fmt::format(
        R"cmd(rem Points this shell at the mirror. Save it as mirror-env.cmd, and call that.
{warning}set "_mirror_path=%LOCALAPPDATA%\mirror\{name}"
set "_mirror_folder=%_mirror_path:\=/%"
if not exist "%_mirror_path%" mkdir "%_mirror_path%"
if not exist "%_mirror_path%" goto failed
setlocal EnableDelayedExpansion
{files}endlocal
if exist "%_mirror_path%\{jks}" del "%_mirror_path%\{jks}"
certutil -decodehex "%_mirror_path%\ca.txt" "%_mirror_path%\{jks}" >nul
if not exist "%_mirror_path%\{jks}" echo mirror: certutil made no trust store, so Java will not trust the mirror. Use env.ps1. 1>&2
{save}{assignments}if not defined CONDARC set "CONDARC={condarc}"
if "%CONDARC:~-{length}%"=="{condarc}" set "CONDARC=%_mirror_folder%/{condarc}"
set "_mirror_path="
set "_mirror_folder="
exit /b 0
:failed
echo mirror: cannot make "%_mirror_path%". Set LOCALAPPDATA to a folder that you may write to. 1>&2
exit /b 1
)cmd",
        fmt::arg("name", setup.folder_name()), fmt::arg("files", cmd_write_files(windows)),
        fmt::arg("jks", k_truststore_name), fmt::arg("condarc", k_condarc_name),
        fmt::arg("warning", login_warning(setup, "rem")), fmt::arg("save", cmd_undo(setup).save),
        fmt::arg("length", k_condarc_name.size()),
        fmt::arg("assignments", cmd_assignments(windows.variables)));
    // An @ on each line, because `echo off` would outlast the file in a script that calls it.
    std::string quiet;
    for (const auto line : util::split(util::trim(script), '\n')) {
        quiet += fmt::format("{}{}\r\n", line.starts_with(':') ? "" : "@", line);
    }
    return quiet;
}

std::string powershell_bootstrap(const Setup& setup) {
    return fmt::format(
        R"ps(# Points this shell at the mirror: irm {server}/env.ps1 | iex
{warning}& {{
{functions}$cache = if ($env:OS -eq 'Windows_NT') {{ $env:LOCALAPPDATA.Replace('\', '/') }}
    elseif ($env:XDG_CACHE_HOME) {{ $env:XDG_CACHE_HOME }} else {{ "$HOME/.cache" }}
$folder = "$cache/mirror/{name}"
Write-Trust {pem} {jks} (@(Get-Roots) + '{authority}')
{protect}Write-Text "$folder/undo.ps1" {undo}
$earlierFolder = if ($env:MIRROR_UNDO) {{ $env:MIRROR_CLIENT_FOLDER }}
{save}if (-not $env:CONDARC -or $env:CONDARC.EndsWith('{condarc}')) {{ $env:CONDARC = "$folder/{condarc}" }}
if ($env:OS -eq 'Windows_NT') {{
{windows}}} else {{
{others}}}
}}
)ps",
        fmt::arg("warning", login_warning(setup, "#")),
        fmt::arg("protect", setup.login ? "if ($env:OS -ne 'Windows_NT') { chmod 700 $folder }\n" : ""),
        fmt::arg("undo", powershell_word(powershell_undo().undo)),
        fmt::arg("save", powershell_undo(setup).save), fmt::arg("server", setup.server),
        fmt::arg("functions", k_powershell_functions), fmt::arg("name", setup.folder_name()),
        fmt::arg("pem", powershell_word(in_folder(k_roots_name))),
        fmt::arg("jks", powershell_word(in_folder(k_truststore_name))),
        fmt::arg("authority", util::to_base64(setup.authority)), fmt::arg("condarc", k_condarc_name),
        fmt::arg("windows", powershell_steps(for_windows(setup))),
        fmt::arg("others", powershell_steps(setup)));
}

} // namespace mirror::env
