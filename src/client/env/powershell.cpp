#include "mirror/client/env/shell.hpp"
#include "mirror/util/digest.hpp"
#include "tool_settings.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

// It keeps to what Windows PowerShell 5.1 has.
constexpr std::string_view k_powershell_functions = R"ps($ErrorActionPreference = 'Stop'
function Write-Bytes($path, [byte[]] $bytes) {
    $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($path))
    [IO.File]::WriteAllBytes("$path.$PID", $bytes)
    Move-Item -Force -LiteralPath "$path.$PID" -Destination $path
}
function Write-Text($path, $text, $bases) {
    $base = @($bases | Where-Object { $_ -and [IO.File]::Exists($_) })
    if ($base -ccontains $path) { return } # It was set up before, from a base that is no longer named.
    if ($base) { $text = [IO.File]::ReadAllText($base[0]) + "`n" + $text }
    Write-Bytes $path ([Text.Encoding]::UTF8.GetBytes($text))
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
    $old = [Environment]::GetEnvironmentVariable($name)
    if ($separator -and $old) { $value = if ($old.EndsWith($value)) { $old } else { $old + $separator + $value } }
    Set-Item "env:$name" $value
}
function Add-Wrapper($own, $name, $text) {
    $real = Get-Command $name -All -CommandType Application -ErrorAction Ignore |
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

std::string steps(const Setup& setup) {
    std::string script;
    for (const auto& file : setup.files) {
        util::Strings bases;
        for (const auto& base : file.bases) {
            bases.push_back(base.starts_with('$') ? "$env:" + base.substr(1) : powershell_word(base));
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
        script += fmt::format("Add-Wrapper {} {} {}\n", powershell_word(wrapper.folder()), wrapper.name,
                              powershell_word(wrapper.text));
    }
    return script;
}

} // namespace

std::string powershell_bootstrap(const Setup& setup) {
    return fmt::format(
        R"ps(# Points this shell at the mirror: irm {server}/env.ps1 | iex
& {{
{functions}$cache = if ($env:OS -eq 'Windows_NT') {{ $env:LOCALAPPDATA.Replace('\', '/') }}
    elseif ($env:XDG_CACHE_HOME) {{ $env:XDG_CACHE_HOME }} else {{ "$HOME/.cache" }}
$folder = "$cache/mirror/{name}"
Write-Trust {pem} {jks} (@(Get-Roots) + '{authority}')
if (-not $env:CONDARC -or $env:CONDARC.EndsWith('{condarc}')) {{ $env:CONDARC = "$folder/{condarc}" }}
if ($env:OS -eq 'Windows_NT') {{
{windows}}} else {{
{others}}}
}}
)ps",
        fmt::arg("server", setup.server), fmt::arg("functions", k_powershell_functions),
        fmt::arg("name", setup.folder_name()), fmt::arg("pem", powershell_word(in_folder(k_roots_name))),
        fmt::arg("jks", powershell_word(in_folder(k_truststore_name))),
        fmt::arg("authority", util::to_base64(setup.authority)), fmt::arg("condarc", k_condarc_name),
        fmt::arg("windows", steps(for_windows(setup))), fmt::arg("others", steps(setup)));
}

} // namespace mirror::env
