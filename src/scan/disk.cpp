#include "disk.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/error.hpp"
#include "vectors.hpp"

#include <fmt/core.h>

namespace mirror::scan {
namespace {

/// The same for two downloads only if they are sure to give the same files, or to fail alike.
std::string key_of(const Download& download) {
    if (const auto* file = std::get_if<model::FileEntry>(&download)) {
        return util::join(mapped(file->urls, &util::Url::str), " ");
    }
    return name_of(download) + (std::get<model::GitEntry>(download).submodules ? "" : " alone");
}

} // namespace

std::string name_of(const Download& download) {
    if (const auto* file = std::get_if<model::FileEntry>(&download)) {
        return address::redacted(file->urls[0]);
    }
    const auto& git = std::get<model::GitEntry>(download);
    return address::redact_text(git.urls[0].str()) + (git.refs.empty() ? "" : '@' + git.refs[0]);
}

Dependencies::Opened Dependencies::open(const Download& download, const std::string& from, bool may_fetch) {
    const auto* file = std::get_if<model::FileEntry>(&download);
    const auto key = key_of(download);
    const auto pin = file == nullptr || file->pins.empty() ? "" : file->pins.begin()->second;
    for (const auto& name : {pin, key}) {
        if (const auto known = m_opened.find(name); known != m_opened.end()) {
            return known->second;
        }
    }
    const auto depth = m_depths[Sources::root_of(from)] + 1;
    if (!may_fetch) {
        return {};
    }
    if (!m_open) {
        return {{}, "only `mirror pack --scan=build` fetches dependencies"};
    }
    if (depth > k_deepest_dependency) {
        return {{}, fmt::format("it is nested deeper than the limit of {}", k_deepest_dependency)};
    }
    if (++m_count > k_most_dependencies) {
        return {{}, fmt::format("there are more dependencies than the limit of {}", k_most_dependencies)};
    }
    auto& opened = m_opened[key];
    try {
        if (auto tree = m_open(download)) {
            opened.root = m_sources.add(std::move(*tree), name_of(download));
            m_depths[*opened.root] = depth;
            m_opened[pin.empty() ? key : pin] = opened;
        }
    } catch (const util::Error& error) {
        opened.why_not = error.what();
    }
    return opened;
}

std::optional<std::string> Disk::source_at(std::string_view path) {
    const bool is_inside =
        util::consume_prefix(path, k_sources) && (path.empty() || util::consume_prefix(path, "/"));
    return is_inside ? std::optional(std::string(path)) : std::nullopt;
}

void Disk::put(const std::string& path, Place place) {
    constexpr std::size_t k_max_in_one_place = 64;
    if (auto& places = m_places[path]; places.size() < k_max_in_one_place) {
        places.push_front(std::move(place));
    }
}

std::vector<std::pair<const Disk::Place*, std::string>> Disk::places_of(const std::string& path) const {
    std::vector<std::pair<const Place*, std::string>> found;
    for (auto end = path.size(); end != 0 && end != std::string::npos; end = path.rfind('/', end - 1)) {
        if (const auto places = m_places.find(path.substr(0, end)); places != m_places.end()) {
            for (const auto& place : places->second) {
                found.emplace_back(&place, path.substr(std::min(end + 1, path.size())));
            }
        }
    }
    return found;
}

void Disk::extract(const std::string& archive, const std::string& folder) {
    if (const auto places = places_of(archive);
        !places.empty() && places[0].first->kind == Place::Kind::file) {
        auto place = *places[0].first;
        place.kind = Place::Kind::extracted;
        put(folder, std::move(place));
    }
}

} // namespace mirror::scan
