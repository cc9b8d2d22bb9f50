#pragma once

#include "mirror/bundle/index.hpp"

// No mutation of a real bundle gets past its digests. So the fuzzer mutates a recipe, and the bundle is made
// from that with every digest right.
//
// A recipe is the start of index.json, without its checksum, and then sections that each follow "\n--" and a
// letter:
//
//   p  a member, plain                       x  a pax header for the next member
//   c  a member, to be compressed            s  a signature
//   z  a member that is zstd already         e  edits to the tar: two bytes of offset, and the new byte
//   t  the program `mirror`
//   l  a member of two chunks, plain, made by repeating the section
//   f  the same, in zstd frames
//
// In the index, $N is the Nth member's digest, #N its size, and @N its entry in "members". @T is the
// program's entry. %N is its "chunks" and "frames" alone, with a comma after each.

namespace mirror::fuzz {

struct MadeBundle {
    std::string tar;
    std::string index;
    std::vector<bundle::Member> members;
    /// The bytes of each.
    util::Strings programs;
    /// By SHA-256.
    std::map<std::string, std::string> contents;
    /// It has nothing but its index, programs and members that decode.
    bool is_regular = true;
};

MadeBundle make_bundle(std::string_view recipe);

} // namespace mirror::fuzz
