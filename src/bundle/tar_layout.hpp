#pragma once

#include "mirror/bundle/reader.hpp"

// Where a tar's members lie, and what their headers say, for readers that seek rather than use libarchive.

namespace mirror::bundle {

constexpr std::size_t k_block_size = 256UL * 1024;
constexpr std::size_t k_record_size = 512;
constexpr std::uint64_t k_end_marker_size = 2 * k_record_size;
/// A pax header, its content, and the member's own header.
constexpr std::size_t k_longest_plain_header = 3 * k_record_size;

/// True if `bytes` start with a header that every tar reads as a regular file of that name and size. Tars
/// differ on global headers, long names and odd numbers, so with those the user's tar could extract something
/// that libarchive never saw.
bool is_plain_header(std::string_view bytes, std::string_view name, std::uint64_t size);

/// How many bytes TarWriter makes of a bundle.
std::uint64_t tar_size(const Index& index, TarLayout layout);
/// Where TarWriter puts the bytes of each of the index's members.
std::vector<std::uint64_t> member_offsets(const Index& index, TarLayout layout);
/// True if the bytes at `offset` follow the header of a member with that name.
bool is_member_at(const util::FileSlice& tar, std::uint64_t offset, std::string_view name);

enum class OnBadHeader { stop, search };
/// Where each member's bytes lie, by its name. It follows the headers, and skips the content.
std::map<std::string, util::ByteRange> find_members(const util::FileSlice& tar, OnBadHeader on_bad_header);

} // namespace mirror::bundle
