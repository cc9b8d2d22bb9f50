#include "mirror/util/environment.hpp"

#include "mirror/util/error.hpp"

#include <fmt/core.h>

#include <unistd.h>

namespace mirror::util {

Environment Environment::current() {
    Environment result;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        result.m_entries.emplace_back(*entry);
    }
    return result;
}

std::string Environment::get(std::string_view name) const {
    for (const auto& entry : m_entries) {
        if (const auto halves = cut(entry, "="); halves.before == name) {
            return std::string(halves.after);
        }
    }
    return {};
}

std::string Environment::first_of(std::initializer_list<std::string_view> names) const {
    for (const auto name : names) {
        if (auto value = get(name); !value.empty()) {
            return value;
        }
    }
    return {};
}

void Environment::set(std::string_view name, std::string_view value) {
    unset(name);
    m_entries.push_back(fmt::format("{}={}", name, value));
}

void Environment::unset(std::string_view name) {
    std::erase_if(m_entries, [&](const auto& entry) { return cut(entry, "=").before == name; });
}

std::optional<Path> Environment::find_program(std::string_view name) const {
    if (contains(name, "/")) {
        return name;
    }
    const auto search = get("PATH").empty() ? "/usr/local/bin:/usr/bin:/bin" : get("PATH");
    for (const auto folder : split(search, ':')) {
        const Path candidate = Path(folder.empty() ? "." : folder) / name;
        if (access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate)) {
            return candidate;
        }
    }
    return std::nullopt;
}

Path Environment::user_folder(std::string_view variable, const Path& fallback) const {
    // The XDG specification says to ignore a relative path.
    if (Path chosen = get(variable); chosen.is_absolute()) {
        return chosen;
    }
    if (get("HOME").empty()) {
        throw Error(fmt::format("neither HOME nor {} is set, so there is no place to keep files", variable),
                    "Set one of them.", Error::Kind::local);
    }
    return get("HOME") / fallback;
}

} // namespace mirror::util
