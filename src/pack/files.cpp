#include "files.hpp"

#include "mirror/address/secrets.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::pack {
namespace {

void merge_into(WantedFile& first, const WantedFile& second) {
    for (const auto& [algorithm, digest] : second.pins) {
        if (first.pins.emplace(algorithm, digest).first->second != digest) {
            throw util::Error(
                fmt::format("{}: {} has another {} at {}", second.where, address::redacted(first.urls[0]),
                            algorithm, first.where),
                "A URL can answer with only one content; remove one entry, or put them in separate groups.");
        }
    }
    first.urls.insert(first.urls.end(), second.urls.begin() + 1, second.urls.end());
    first.optional = first.optional && second.optional;
    first.path = first.path.empty() ? second.path : first.path;
}

std::vector<WantedFile> merge_by_url(const std::vector<WantedFile>& wanted) {
    std::vector<WantedFile> merged;
    std::set<std::string> trusted;
    for (const auto& file : wanted) {
        if (!file.anonymous) {
            trusted.insert(address::masked(file.urls.at(0)).str());
        }
    }
    // An anonymous entry lends nothing to a trusted one, and is needless beside it unless it says more.
    std::map<std::pair<std::string, bool>, std::size_t> positions;
    for (const auto& file : wanted) {
        const auto url = address::masked(file.urls.at(0)).str();
        if (file.anonymous && file.urls.size() == 1 && file.pins.empty() && trusted.contains(url)) {
            continue;
        }
        const auto position = positions.emplace(std::pair(url, file.anonymous), merged.size());
        if (position.second) {
            merged.push_back(file);
        } else {
            merge_into(merged[position.first->second], file);
        }
    }
    return merged;
}

} // namespace

std::vector<model::File> pack_files(Context& context, const std::vector<WantedFile>& wanted) {
    const auto merged = merge_by_url(wanted);
    std::vector<model::File> files(merged.size());
    context.jobs.for_each(merged.size(), [&](std::size_t i) {
        context.attempt(merged[i], merged[i].name(), [&] { files[i] = get_file(context, merged[i]); });
    });
    std::erase_if(files, [](const auto& file) { return file.urls.empty(); });
    return files;
}

void remove_repeats(std::vector<model::File>& files) {
    std::map<std::string, std::string> content_by_url;
    std::vector<model::File> kept;
    for (auto& file : files) {
        bool is_new = false;
        for (const auto& url : file.urls) {
            const auto entry = content_by_url.emplace(url, file.sha256);
            is_new |= entry.second;
            if (entry.first->second != file.sha256) {
                throw util::Error(fmt::format("{} stands in two entries whose contents differ", url),
                                  "A URL can answer with only one content; remove it from one of them.");
            }
        }
        if (is_new) {
            kept.push_back(std::move(file));
        }
    }
    files = std::move(kept);
}

} // namespace mirror::pack
