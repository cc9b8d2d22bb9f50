#include "mirror/ecosystems/pypi/target.hpp"

#include "mirror/ecosystems/profile.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/json.hpp"

#include <fmt/core.h>

#include <map>

namespace mirror::ecosystems::pypi {
namespace {

// Each is the minor version of glibc 2.
constexpr std::uint64_t k_oldest_glibc = 5;
constexpr std::uint64_t k_oldest_glibc_in_use = 17;
constexpr std::uint64_t k_newest_glibc = 42;

const std::map<std::uint64_t, std::string_view>& manylinux_aliases() {
    static const std::map<std::uint64_t, std::string_view> k_aliases = {{5, "1"}, {12, "2010"}, {17, "2014"}};
    return k_aliases;
}

std::uint64_t glibc_of(const Target& target) {
    return util::parse_number(util::cut(target.glibc, ".").after).value_or(k_newest_glibc);
}

/// The glibc that a platform tag needs, which is 0 if it says nothing of that. Nothing for another platform.
std::optional<std::uint64_t> glibc_needed(std::string_view tag, std::string_view platform) {
    if (!util::consume_prefix(platform, "linux-")) {
        return tag == "win_amd64" ? std::optional(0) : std::nullopt;
    }
    if (!util::consume_suffix(tag, platform) || !util::consume_suffix(tag, "_")) {
        return std::nullopt;
    }
    if (util::consume_prefix(tag, "manylinux_2_")) {
        return util::parse_number(tag);
    }
    for (const auto& [glibc, alias] : manylinux_aliases()) {
        if (tag.starts_with("manylinux") && tag.substr(std::string_view("manylinux").size()) == alias) {
            return glibc;
        }
    }
    return tag == "linux" ? std::optional(0) : std::nullopt;
}

/// How pip ranks the wheel's Python and ABI tags, where higher is better. Nothing if they do not fit.
std::optional<std::uint64_t> python_rank(const Filename& wheel, std::string_view python) {
    constexpr std::uint64_t k_step = 1000;
    const auto parts = util::cut(python, ".");
    const auto major = parts.before;
    const auto minor = util::parse_number(parts.after).value_or(0);
    const auto exact = fmt::format("cp{}{}", major, minor);
    const auto has_abi = [&](std::string_view abi) { return util::has(wheel.abis, abi); };

    // Python 2 on Linux is built with wide characters, and Python 3 before 3.8 has the "m" flag.
    const bool wide = major == "2" && !wheel.platforms[0].starts_with("win");
    std::optional<std::uint64_t> best;
    for (std::string_view tag : wheel.pythons) {
        if (tag == exact && (has_abi(exact) || has_abi(exact + (wide ? "mu" : "m")))) {
            return 4 * k_step;
        }
        const bool is_exact = tag == exact;
        const bool is_cpython = util::consume_prefix(tag, "cp");
        if ((!is_cpython && !util::consume_prefix(tag, "py")) || !util::consume_prefix(tag, major)) {
            continue;
        }
        const auto oldest = tag.empty() ? minor : util::parse_number(tag).value_or(minor + 1);
        if (is_exact && (has_abi("abi3") || has_abi("none"))) {
            best = 3 * k_step;
        } else if (oldest <= minor && has_abi(is_cpython ? "abi3" : "none")) {
            best = std::max(best.value_or(0),
                            (is_cpython ? 2 : 1) * k_step + 2 * oldest - (tag.empty() ? 1 : 0));
        }
    }
    return best;
}

/// A wheel that fits the target's Python and platform, on some glibc.
struct FittingWheel {
    std::string filename;
    std::uint64_t python_rank;
    /// What each of its platform tags needs, in ascending order. Empty for a wheel for any platform.
    std::vector<std::uint64_t> glibcs;
    std::pair<std::uint64_t, std::string> build;

    std::uint64_t least_glibc() const { return glibcs.empty() ? 0 : glibcs.front(); }
};

/// Pip's choice on that glibc; null if none runs there.
const FittingWheel* best_wheel(const std::vector<FittingWheel>& wheels, std::uint64_t glibc) {
    const auto rank = [&](const FittingWheel& wheel) {
        const auto above = std::ranges::upper_bound(wheel.glibcs, glibc);
        return std::tuple(wheel.least_glibc() <= glibc, !wheel.glibcs.empty(), wheel.python_rank,
                          above == wheel.glibcs.begin() ? 0 : *(above - 1), wheel.build);
    };
    const auto best = std::ranges::max_element(wheels, {}, rank);
    return best != wheels.end() && best->least_glibc() <= glibc ? &*best : nullptr;
}

util::Strings pick_wheels(const std::vector<FittingWheel>& wheels, const Target& target, Picker picker) {
    util::Strings chosen;
    const bool may_be_older = target.glibc.empty();
    for (const auto* best = best_wheel(wheels, glibc_of(target)); best != nullptr;) {
        if (picker == Picker::lock || chosen.empty() || !best->glibcs.empty()) {
            chosen.push_back(best->filename);
        }
        const bool goes_on = may_be_older && best->least_glibc() > k_oldest_glibc_in_use;
        best = goes_on ? best_wheel(wheels, best->least_glibc() - 1) : nullptr;
    }
    return picker == Picker::lock || chosen.empty() ? chosen : util::Strings{chosen.back()};
}

} // namespace

std::string Target::describe() const {
    return (python.empty() ? platform : fmt::format("Python {} on {}", python, platform)) +
           (glibc.empty() ? "" : " with glibc " + glibc);
}

util::Strings platform_tags(const Target& target) {
    std::string_view machine = target.platform;
    if (!util::consume_prefix(machine, "linux-")) {
        return {"win_amd64"};
    }
    util::Strings tags;
    for (auto glibc = k_oldest_glibc; glibc <= glibc_of(target); ++glibc) {
        if (manylinux_aliases().contains(glibc)) {
            tags.push_back(fmt::format("manylinux{}_{}", manylinux_aliases().at(glibc), machine));
        }
        tags.push_back(fmt::format("manylinux_2_{}_{}", glibc, machine));
    }
    tags.push_back(fmt::format("linux_{}", machine));
    return tags;
}

util::Strings choose_files(const util::Strings& filenames, const Target& target, Picker picker) {
    std::map<std::string, std::vector<FittingWheel>> by_python;
    std::string source;
    for (const auto& filename : filenames) {
        const auto file = Filename::parse(filename);
        if (!file || !file->is_wheel()) {
            source = file && !source.ends_with(".tar.gz") ? filename : source;
            continue;
        }
        const auto rank = target.python.empty() ? 0 : python_rank(*file, target.python);
        const auto number = file->build.substr(0, file->build.find_first_not_of("0123456789"));
        FittingWheel wheel = {
            filename, rank.value_or(0), {}, {util::parse_number(number).value_or(0), file->build}};
        for (const auto& tag : file->platforms) {
            if (const auto glibc = glibc_needed(tag, target.platform)) {
                wheel.glibcs.insert(std::ranges::upper_bound(wheel.glibcs, *glibc), *glibc);
            }
        }
        if (rank && (!wheel.glibcs.empty() || util::has(file->platforms, "any"))) {
            by_python[target.python.empty() ? file->pythons[0] + file->abis[0] : ""].push_back(
                std::move(wheel));
        }
    }
    util::Strings chosen;
    for (const auto& [python, wheels] : by_python) {
        std::ranges::move(pick_wheels(wheels, target, picker), std::back_inserter(chosen));
    }
    if (chosen.empty() && !source.empty()) {
        chosen.push_back(source);
    }
    return chosen;
}

std::map<std::string, Targets> choose_for_each(const std::function<util::Strings(const Target&)>& usable,
                                               const Targets& targets, Picker picker) {
    std::map<std::string, Targets> chosen;
    bool has_wheel = false;
    for (const auto& target : targets) {
        for (const auto& filename : choose_files(usable(target), target, picker)) {
            chosen[filename].push_back(target);
            has_wheel |= is_wheel(filename);
        }
    }
    std::erase_if(chosen, [&](const auto& file) {
        return has_wheel && !is_wheel(file.first) && std::ranges::all_of(file.second, &Target::is_unlikely);
    });
    return chosen;
}

Target target_of_client(std::string_view user_agent) {
    Target target;
    try {
        const auto object = util::parse_json_object(util::cut(user_agent, " ").after);
        const util::JsonFields fields(object);
        target.python = minor_version_of(fields.string("python"));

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
