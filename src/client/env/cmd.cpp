#include "mirror/client/env/shell.hpp"
#include "mirror/client/env/truststore.hpp"
#include "mirror/net/tls/certificates.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

/// Delayed expansion keeps a & in the folder's name from being read as syntax.
std::string write_file(std::string_view name, std::string_view text) {
    std::string script;
    for (const auto line : util::split(util::trim(text), '\n')) {
        script += fmt::format("{}\"!_mirror_path!\\{}\" echo {}\n", script.empty() ? ">" : ">>", name,
                              util::replace_all(line, k_folder, "!_mirror_folder!"));
    }
    return script;
}

/// A batch file can write only text, which certutil then decodes.
std::string hex_lines(std::string_view bytes) {
    constexpr std::size_t k_bytes_a_line = 32;
    std::string text;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        text += fmt::format("{:02x}{}", static_cast<unsigned char>(bytes[i]),
                            (i + 1) % k_bytes_a_line == 0 ? "\n" : "");
    }
    return text;
}

std::string write_files(const Setup& setup) {
    // Cmd cannot read Windows's roots, and only direct hosts need any, so those get this machine's.
    const auto certificates =
        setup.direct.empty() ? util::Strings{setup.authority} : roots_with(setup.authority);
    std::string pem;
    for (const auto& certificate : certificates) {
        pem += tls::to_pem(certificate);
    }
    std::string script;
    for (const auto& file : setup.files) {
        script += write_file(file.name, file.name == k_roots_name ? pem : file.text);
    }
    return script + write_file("ca.txt", hex_lines(java_truststore(certificates)));
}

/// Quotes would leave a & or | exposed, so such a value is expanded late, and leaves `setlocal` through a
/// file.
std::string append_with_quotes(const Variable& variable) {
    return fmt::format(
        R"cmd(setlocal EnableDelayedExpansion
set _mirror_value={1}
if defined {0} set "_mirror_value=!{0}!{2}!_mirror_value!"
if defined {0} if "!MIRROR_CLIENT_FOLDER!"=="!_mirror_folder!" set "_mirror_value=!{0}!"
if not "!_mirror_value:~0,1021!"=="!_mirror_value!" echo mirror: {0} is cut at 1021 characters. Use env.ps1. 1>&2
>"!_mirror_path!\value.txt" echo !_mirror_value!
endlocal
set /p {0}=<"%_mirror_path%\value.txt"
)cmd",
        variable.name,
        util::replace_all(util::replace_all(variable.value, "|", "^|"), k_folder, "!_mirror_folder!"),
        variable.separator);
}

std::string assignment(const Variable& variable) {
    const auto value = util::replace_all(variable.value, k_folder, "%_mirror_folder%");
    if (variable.separator.empty()) {
        return fmt::format("set \"{}={}\"\n", variable.name, value);
    }
    if (util::contains(value, "\"")) {
        return append_with_quotes(variable);
    }
    return fmt::format(R"cmd(set "_mirror_value={1}"
if defined {0} if not "%MIRROR_CLIENT_FOLDER%"=="%_mirror_folder%" set "{0}=%{0}%{2}%_mirror_value%"
if not defined {0} set "{0}=%_mirror_value%"
)cmd",
                       variable.name, value, variable.separator);
}

std::string assignments(std::vector<Variable> variables) {
    // Those that are added to go first, while MIRROR_CLIENT_FOLDER still tells whether that has been done.
    std::stable_partition(variables.begin(), variables.end(),
                          [](const auto& variable) { return !variable.separator.empty(); });
    std::string script;
    for (const auto& variable : variables) {
        script += assignment(variable);
    }
    return script;
}

} // namespace

std::string cmd_bootstrap(const Setup& setup) {
    const auto windows = for_windows(setup);
    const auto script = fmt::format(
        R"cmd(rem Points this shell at the mirror. Save it as mirror-env.cmd, and call that.
set "_mirror_path=%LOCALAPPDATA%\mirror\{name}"
set "_mirror_folder=%_mirror_path:\=/%"
if not exist "%_mirror_path%" mkdir "%_mirror_path%"
if not exist "%_mirror_path%" goto failed
setlocal EnableDelayedExpansion
{files}endlocal
if exist "%_mirror_path%\{jks}" del "%_mirror_path%\{jks}"
certutil -decodehex "%_mirror_path%\ca.txt" "%_mirror_path%\{jks}" >nul
if not exist "%_mirror_path%\{jks}" echo mirror: certutil made no trust store, so Java will not trust the mirror. Use env.ps1. 1>&2
{assignments}if not defined CONDARC set "CONDARC={condarc}"
if "%CONDARC:~-{length}%"=="{condarc}" set "CONDARC=%_mirror_folder%/{condarc}"
set "_mirror_value="
set "_mirror_path="
set "_mirror_folder="
exit /b 0
:failed
echo mirror: cannot make "%_mirror_path%". Set LOCALAPPDATA to a folder that you may write to. 1>&2
exit /b 1
)cmd",
        fmt::arg("name", setup.folder_name()), fmt::arg("files", write_files(windows)),
        fmt::arg("jks", k_truststore_name), fmt::arg("condarc", k_condarc_name),
        fmt::arg("length", k_condarc_name.size()), fmt::arg("assignments", assignments(windows.variables)));
    // An @ on each line, because `echo off` would outlast the file in a script that calls it.
    std::string quiet;
    for (const auto line : util::split(util::trim(script), '\n')) {
        quiet += fmt::format("{}{}\r\n", line.starts_with(':') ? "" : "@", line);
    }
    return quiet;
}

} // namespace mirror::env
