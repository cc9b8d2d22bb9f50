#include "mirror/bundle/export.hpp"
#include "mirror/model/manifest.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/error.hpp"

#include <fmt/core.h>

#include <elf.h>
#include <sys/auxv.h>

#include <array>
#include <bit>

namespace mirror::bundle {
namespace {

static_assert(std::endian::native == std::endian::little, "ELF headers are read without byte swapping");

template <typename Header>
bool read_elf_header(const util::File& file, std::uint64_t offset, Header& header) {
    return offset <= file.size() &&
           file.read_at(offset, std::span(reinterpret_cast<char*>(&header), sizeof header)) == sizeof header;
}

/// Why the file is not a static program for that ELF machine, such as "is linked dynamically".
std::optional<std::string> static_program_fault(const util::File& file, std::uint16_t machine) {
    Elf64_Ehdr header{};
    if (file.read_at(0, SELFMAG) != ELFMAG || !read_elf_header(file, 0, header)) {
        return "is not an ELF program";
    }
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_machine != machine) {
        return "is for another machine";
    }
    if ((header.e_type != ET_EXEC && header.e_type != ET_DYN) || header.e_entry == 0 || header.e_phnum == 0) {
        return "is not an ELF program";
    }
    const auto size = file.size();
    for (std::uint64_t i = 0; i < header.e_phnum; ++i) {
        Elf64_Phdr segment{};
        if (!read_elf_header(file, header.e_phoff + i * header.e_phentsize, segment) ||
            segment.p_filesz > size - std::min(size, segment.p_offset)) {
            return "is cut short";
        }
        if (segment.p_type == PT_INTERP) {
            return "is linked dynamically";
        }
    }
    return std::nullopt;
}

struct Target {
    std::string_view platform;
    std::uint16_t machine;
};

constexpr std::array<Target, 2> k_targets = {{{"linux-x86_64", EM_X86_64}, {"linux-aarch64", EM_AARCH64}}};
constexpr const char* k_own_image = "/proc/self/exe";

using model::own_platform;

/// Links are followed, since the other platforms' programs are beside the real file.
util::Path own_path() {
    std::error_code no_proc;
    const auto path = fs::read_symlink(k_own_image, no_proc);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the path's address as a number
    return no_proc ? fs::weakly_canonical(reinterpret_cast<const char*>(getauxval(AT_EXECFN))) : path;
}

std::string name_for(std::string_view platform) {
    return fmt::format("{}-{}", k_program_name, platform);
}

/// Adds to `faults` the reason for each path that it rejects.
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
    const auto name = found.empty() ? std::string(k_program_name) : name_for(platform);
    const Program program = {name, std::string(platform), util::digest_file(content).chunks.sha256,
                             content.length};
    found.push_back({program, std::move(content)});
}

void add_required(std::vector<FoundProgram>& found, const std::string& platform) {
    const auto* target = std::ranges::find(k_targets, platform, &Target::platform);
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

std::vector<FoundProgram> available_programs() {
    std::vector<FoundProgram> found;
    for (const auto& target : k_targets) {
        util::Strings ignored;
        if (auto file = open_program(target, ignored)) {
            add_found(found, target.platform, std::move(*file));
            found.back().program.name =
                target.platform == own_platform() ? std::string(k_program_name) : name_for(target.platform);
        }
    }
    return found;
}

} // namespace mirror::bundle
