#include "mirror/git/full_clone.hpp"

#include "packets.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::git {
namespace {

/// The lines of a v0 request that has no haves, in the form that v2 gives them.
std::optional<PacketLines> v0_fetch_arguments(std::string_view body) {
    auto lines = take_lines(body);
    if (!lines || lines->empty() || body != pkt_line("done\n")) {
        return std::nullopt;
    }
    const auto words = util::split(lines->front(), ' ');
    if (words.size() < 2 || std::ranges::count(words, "side-band-64k") == 0) {
        return std::nullopt;
    }
    lines->front() = lines->front().substr(0, words[0].size() + 1 + words[1].size());
    // The other capabilities concern haves, depths and filters, which would need lines of their own.
    std::ranges::copy_if(words, std::back_inserter(*lines),
                         [](auto word) { return word == "ofs-delta" || word == "include-tag"; });
    lines->emplace_back("done");
    return lines;
}

std::optional<PacketLines> v2_fetch_arguments(std::string_view body) {
    auto opening = take_lines(body, k_delimiter).value_or(PacketLines());
    std::erase(opening, "object-format=sha1");
    auto lines = take_lines(body);
    return opening.size() == 1 && opening[0] == "command=fetch" && body.empty() ? std::move(lines)
                                                                                : std::nullopt;
}

} // namespace

std::optional<FullClone> FullClone::parse(std::string_view body, bool is_v2) {
    const auto normal = normalized_request(body);
    const auto lines = is_v2 ? v2_fetch_arguments(normal) : v0_fetch_arguments(normal);
    if (!lines) {
        return std::nullopt;
    }
    std::vector<std::string_view> wants;
    std::set<std::string_view> options;
    for (const auto line : *lines) {
        if (auto id = line; util::consume_prefix(id, "want ") && is_object_id(id)) {
            wants.push_back(id);
        } else if (line != "thin-pack" && line != "no-progress") {
            options.insert(line);
        }
    }
    FullClone clone = {sorted_ids(wants), options.erase("include-tag") > 0};
    const bool is_plain = !clone.wants.empty() && options == std::set<std::string_view>{"done", "ofs-delta"};
    return is_plain ? std::optional(std::move(clone)) : std::nullopt;
}

std::string pack_opening(bool is_v2) {
    return pkt_line(is_v2 ? "packfile\n" : "NAK\n");
}

std::string pack_packets(std::string_view bytes) {
    constexpr std::size_t k_most_bytes = 65515;
    constexpr std::string_view k_data_band = "\1";
    std::string packets;
    for (std::size_t start = 0; start < bytes.size(); start += k_most_bytes) {
        const auto data = bytes.substr(start, k_most_bytes);
        packets += fmt::format("{:04x}{}", k_length_size + k_data_band.size() + data.size(), k_data_band);
        packets += data;
    }
    return packets;
}

} // namespace mirror::git
