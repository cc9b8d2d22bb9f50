#include "elf.hpp"

#include <elf.h>

#include <bit>

namespace mirror::bundle {
namespace {

static_assert(std::endian::native == std::endian::little, "ELF headers are read as they lie");

template <typename Header>
bool read_elf_header(const util::File& file, std::uint64_t offset, Header& header) {
    return offset <= file.size() &&
           file.read_at(offset, std::span(reinterpret_cast<char*>(&header), sizeof header)) == sizeof header;
}

} // namespace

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

} // namespace mirror::bundle
