#include "mirror/bundle/programs.hpp"

#include "elf.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/error.hpp"

#include <fmt/core.h>

#include <elf.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include <array>

namespace mirror::bundle {
namespace {

struct Target {
    std::string_view platform;
    std::uint16_t machine;
};

constexpr std::array<Target, 2> k_targets = {{{"linux-x86_64", EM_X86_64}, {"linux-aarch64", EM_AARCH64}}};
constexpr const char* k_own_image = "/proc/self/exe";

std::string own_platform() {
    utsname system{};
    uname(&system);
    return fmt::format("linux-{}", system.machine);
}

/// With links followed, since what belongs to it lies beside the real file.
util::Path own_path() {
    std::error_code no_proc;
    const auto path = fs::read_symlink(k_own_image, no_proc);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the path's address as a number
    return no_proc ? fs::weakly_canonical(reinterpret_cast<const char*>(getauxval(AT_EXECFN))) : path;
}

std::string name_for(std::string_view platform) {
    return fmt::format("{}-{}", k_program_name, platform);
}

/// Adds to `faults` what is wrong with each place that it tries.
std::optional<util::File> open_program(const Target& target, util::Strings& faults) {
    const auto own = own_path();
    const auto name = name_for(target.platform);
    for (const auto& path :
         {own, own.parent_path() / name, own.parent_path().parent_path() / "lib/mirror" / name}) {
        // The running program's own path may have been replaced.
        const auto source = path == own && fs::exists(k_own_image) ? util::Path(k_own_image) : path;
        std::optional<std::string> fault = "is not there";
        if (std::error_code unreachable; fs::is_regular_file(source, unreachable)) {
            auto file = util::File::open(source);
            fault = static_program_fault(file, target.machine);
            if (!fault) {
                return file;
            }
        }
        faults.push_back(fmt::format("\n    {} {}", path.string(), *fault));
    }
    return std::nullopt;
}

void add_found(std::vector<FoundProgram>& found, std::string_view platform, util::File file) {
    auto content = util::FileSlice::whole(std::move(file));
    const auto size = content.length;
    auto sha256 = util::digest_file(content).at("sha256");
    found.push_back({{found.empty() ? std::string(k_program_name) : name_for(platform), std::string(platform),
                      std::move(sha256), size},
                     std::move(content.file)});
}

void add_required(std::vector<FoundProgram>& found, const std::string& platform) {
    const auto* target = std::find_if(k_targets.begin(), k_targets.end(),
                                      [&](const auto& known) { return known.platform == platform; });
    if (target == k_targets.end()) {
        throw util::Error(fmt::format("--with-tool has no program for {}", util::printable(platform)),
                          "Name the far machine with --platform linux-x86_64 or linux-aarch64.");
    }
    util::Strings faults;
    auto file = open_program(*target, faults);
    if (!file) {
        throw util::Error(
            fmt::format("--with-tool needs a static mirror for {}, and found none:{}", platform,
                        util::join(faults, "")),
            fmt::format("Run scripts/release in mirror's source, and copy the {} that it makes to {}.",
                        name_for(platform), own_path().parent_path().string()));
    }
    add_found(found, platform, std::move(*file));
}

} // namespace

void FoundProgram::copy_to(const util::Sink& sink) const {
    constexpr std::uint64_t k_piece = 256UL * 1024;
    for (std::uint64_t offset = 0; offset < program.size; offset += k_piece) {
        sink(file.read_at(offset, std::min(k_piece, program.size - offset)));
    }
}

std::vector<FoundProgram> find_programs(const util::Strings& platforms) {
    util::Strings required;
    for (const auto& platform : platforms) {
        if (platform.starts_with("linux-")) {
            util::add_once(required, platform);
        }
    }
    if (required.empty()) {
        required.push_back(own_platform());
    }
    std::vector<FoundProgram> found;
    for (const auto& platform : required) {
        add_required(found, platform);
    }
    for (const auto& target : k_targets) {
        if (platforms.empty() && !util::has(required, target.platform)) {
            util::Strings ignored;
            if (auto file = open_program(target, ignored)) {
                add_found(found, target.platform, std::move(*file));
            }
        }
    }
    return found;
}

} // namespace mirror::bundle
