#include "mirror/ecosystems/pypi/target.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/json.hpp"

#include <fmt/core.h>

#include <map>

namespace mirror::ecosystems::pypi {
namespace {

constexpr int k_oldest_glibc = 5;
constexpr int k_newest_glibc = 39;

bool fits_python(const Filename& wheel, std::string_view python) {
    const auto parts = util::split(python, '.');
    const auto major = parts.at(0);
    const auto minor = util::parse_number(parts.at(1)).value_or(0);
    const auto exact = fmt::format("cp{}{}", major, minor);
    const auto has_abi = [&](const std::string& abi) { return util::has(wheel.abis, abi); };

    // Python 2 on Linux is built with wide characters, and Python 3 before 3.8 has the "m" flag.
    const bool wide = major == "2" && !wheel.platforms[0].starts_with("win");
    if (util::has(wheel.pythons, exact) &&
        (has_abi("none") || has_abi(exact) || has_abi(exact + (wide ? "mu" : "m")))) {
        return true;
    }
    for (std::uint64_t older = 0; older <= minor; ++older) {
        if ((has_abi("abi3") && util::has(wheel.pythons, fmt::format("cp{}{}", major, older))) ||
            (has_abi("none") && util::has(wheel.pythons, fmt::format("py{}{}", major, older)))) {
            return true;
        }
    }
    return has_abi("none") && util::has(wheel.pythons, fmt::format("py{}", major));
}

} // namespace

bool is_python_version(std::string_view text) {
    const auto parts = util::cut(text, ".");
    return parts.before.size() == 1 && parts.after.size() <= 2 && util::parse_number(parts.before) &&
           util::parse_number(parts.after);
}

util::Strings platform_tags(std::string_view platform) {
    if (!util::consume_prefix(platform, "linux-")) {
        return {"win_amd64"};
    }
    static const std::map<int, std::string_view> k_aliases = {{5, "1"}, {12, "2010"}, {17, "2014"}};
    util::Strings tags;
    for (int glibc = k_oldest_glibc; glibc <= k_newest_glibc; ++glibc) {
        if (k_aliases.contains(glibc)) {
            tags.push_back(fmt::format("manylinux{}_{}", k_aliases.at(glibc), platform));
        }
        tags.push_back(fmt::format("manylinux_2_{}_{}", glibc, platform));
    }
    tags.push_back(fmt::format("linux_{}", platform));
    return tags;
}

util::Strings choose_files(const util::Strings& filenames, const Target& target) {
    auto tags = platform_tags(target.platform);
    tags.emplace_back("any");

    // For each Python, the position of its best tag, and the wheel that has it.
    std::map<std::string, std::pair<std::ptrdiff_t, std::string>> best_by_python;
    std::string source;
    for (const auto& filename : filenames) {
        const auto file = Filename::parse(filename);
        if (file && !file->is_wheel() && !source.ends_with(".tar.gz")) {
            source = filename;
        }
        if (!file || !file->is_wheel() || (!target.python.empty() && !fits_python(*file, target.python))) {
            continue;
        }
        const auto tag = std::ranges::find_first_of(tags, file->platforms);
        if (tag != tags.end()) {
            const std::pair candidate(tag - tags.begin(), filename);
            const auto python = target.python.empty() ? file->pythons[0] + file->abis[0] : std::string();
            auto& best = best_by_python.try_emplace(python, candidate).first->second;
            best = std::min(best, candidate);
        }
    }

    util::Strings chosen;
    for (const auto& [python, best] : best_by_python) {
        chosen.push_back(best.second);
    }
    if (chosen.empty() && !source.empty()) {
        chosen.push_back(source);
    }
    return chosen;
}

Target target_of_client(std::string_view user_agent) {
    Target target;
    try {
        const auto object = util::parse_json_object(util::cut(user_agent, " ").after);
        const util::JsonFields fields(object);
        const auto whole = fields.string("python");
        const auto version = whole.substr(0, whole.find('.', whole.find('.') + 1));
        target.python = is_python_version(version) ? version : "";

        const auto system = fields.object("system").string("name");
        const auto cpu = util::to_lower(fields.string("cpu"));
        if (system == "Linux" && (cpu == "x86_64" || cpu == "aarch64")) {
            target.platform = "linux-" + cpu;
        } else if (system == "Windows" && (cpu == "amd64" || cpu == "x86_64")) {
            target.platform = "windows-x86_64";
        }
    } catch (const util::Error&) {
        return target; // The client is neither pip nor uv.
    }
    return target;
}

} // namespace mirror::ecosystems::pypi
