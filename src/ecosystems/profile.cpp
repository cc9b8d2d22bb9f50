#include "mirror/ecosystems/profile.hpp"

#include "mirror/model/manifest_toml.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems {
namespace {

std::string to_minor_version(const util::TomlTable& table, std::string_view key, const std::string& text) {
    auto version = minor_version_of(text);
    if (version.empty() && !text.empty()) {
        throw table.error(key, fmt::format("\"{}\" is not a version of {}", text, key),
                          "Give a major and a minor number, with a dot between them.");
    }
    return version;
}

AptSources read_apt_sources(const util::TomlTable& table) {
    table.allow_only({"sources", "trusted", "foreign_architectures", "preferences", "lockstep", "keys"});
    AptSources apt = {table.strings("sources"),     {},
                      table.strings("trusted"),     table.strings("foreign_architectures"),
                      table.strings("preferences"), table.strings("lockstep")};
    for (const auto& key : table.tables("keys")) {
        key.allow_only({"path", "base64"});
        if ((apt.keys[key.string("path")] = util::from_base64(key.string("base64"))).empty()) {
            throw key.error("base64", "the key is not in base64",
                            "Write the profile again with `mirror profile`.");
        }
    }
    for (const auto& name : apt.foreign_architectures) {
        if (!util::is_word(name, "-")) {
            throw table.error("foreign_architectures", fmt::format("\"{}\" is not an architecture", name),
                              "Use Debian's names, such as \"i386\".");
        }
    }
    for (const auto& line : apt.lockstep) {
        if (!AptSources::is_lockstep_line(line)) {
            throw table.error("lockstep", fmt::format("\"{}\" is not a list of NAME=VERSION", line),
                              "Write the profile again with `mirror profile`, or delete this key.");
        }
    }
    return apt;
}

} // namespace

bool AptSources::is_lockstep_line(std::string_view line) {
    return std::ranges::all_of(util::words(line), [](const std::string& word) {
        const auto pin = util::cut(word, "=");
        return util::is_word(pin.before, "-+.") && util::is_word(pin.after, "-+.:~");
    });
}

Profile Profile::read(const util::Path& file) {
    const auto whole = util::parse_toml(util::read_toml_file(file), file);
    const util::TomlTable top(whole, file);
    top.allow_only({"platform", "glibc", "python", "cuda", "apt"});
    Profile profile;
    profile.platform = top.string("platform");
    if (!util::has(model::known_platforms(), profile.platform)) {
        throw top.error("platform",
                        top.has("platform") ? fmt::format("unknown platform \"{}\"", profile.platform)
                                            : "the profile has no \"platform\"",
                        fmt::format("Choose from: {}.", util::join(model::known_platforms(), ", ")));
    }
    profile.glibc = to_minor_version(top, "glibc", top.string("glibc"));
    for (const auto& version : top.strings("python")) {
        util::add_once(profile.python, to_minor_version(top, "python", version));
    }
    std::erase(profile.python, "");
    profile.cuda = to_minor_version(top, "cuda", top.string("cuda"));
    profile.apt = read_apt_sources(top.nested({"apt"}));
    return profile;
}

std::string Profile::to_toml() const {
    using model::toml_line;
    auto text = "# For `mirror pack --target FILE`.\n" + toml_line("platform", platform) +
                toml_line("glibc", glibc) + toml_line("python", python) +
                fmt::format("cuda = \"{}\" # The newest that the driver supports; empty for none.\n",
                            cuda.value_or(""));
    if (!apt.lines.empty()) {
        text += "\n[apt]\n" + toml_line("sources", apt.lines) + toml_line("trusted", apt.trusted) +
                toml_line("foreign_architectures", apt.foreign_architectures) +
                toml_line("preferences", apt.preferences) + toml_line("lockstep", apt.lockstep);
        for (const auto& [path, content] : apt.keys) {
            text +=
                "\n[[apt.keys]]\n" + toml_line("path", path) + toml_line("base64", util::to_base64(content));
        }
    }
    return text;
}

bool is_minor_version(std::string_view text) {
    return !text.empty() && minor_version_of(text) == text;
}

std::string minor_version_of(std::string_view text) {
    const auto parts = util::split(text, '.');
    const auto is_small = [](std::string_view part) { return part.size() <= 2 && util::parse_number(part); };
    return parts.size() >= 2 && is_small(parts[0]) && is_small(parts[1])
               ? fmt::format("{}.{}", parts[0], parts[1])
               : "";
}

util::Strings read_python_versions(const util::TomlTable& table) {
    auto versions = table.strings("python");
    for (const auto& version : versions) {
        if (!is_minor_version(version)) {
            throw table.error("python", fmt::format("\"{}\" is not a Python version", version),
                              "Give the major and minor version only, as in \"3.8\".");
        }
    }
    return versions;
}

} // namespace mirror::ecosystems
