#include "mirror/ecosystems/held_files.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/fetch_route.hpp"
#include "mirror/util/archive.hpp"

namespace mirror::ecosystems {

bool HeldFiles::try_reading(const HeldFile& page,
                            const std::function<void(const std::function<void(const util::Sink&)>&)>& read) {
    const auto content = open(page);
    try {
        if (content) {
            read([&](const util::Sink& sink) { util::decompress(*content, sink); });
        }
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
        return false;
    }
    return content.has_value();
}

bool HeldFiles::try_reading_text(const HeldFile& page, const std::function<void(std::string_view)>& read) {
    constexpr std::size_t k_largest_page = 64UL << 20U;
    return try_reading(page, [&](const auto& copy) {
        std::string text;
        copy([&](std::string_view bytes) {
            if (text.append(bytes).size() > k_largest_page) {
                throw util::too_large("the page", k_largest_page);
            }
        });
        read(text);
    });
}

util::Url IndexRequest::with_path(std::string path) const {
    auto result = url;
    result.path = std::move(path);
    result.query.clear();
    return result;
}

std::string IndexRequest::link(util::Url target, const HeldFile& file) const {
    if (is_fetch) {
        return fetch_path(target);
    }
    target.scheme = file.answers_https ? target.scheme : "http";
    return target.str();
}

IndexPage json_page(const util::json::value& value) {
    return {"application/json", util::compact_json(value)};
}

std::vector<HeldFile> usable_files(const IndexRequest& request, std::string_view ecosystem,
                                   std::string_view name) {
    auto files = request.held.packages(model::Package::key_of(ecosystem, name));
    std::erase_if(files, [&](const HeldFile& file) { return !request.trusts(file); });
    return files;
}

bool is_from_index(const HeldFile& file, const util::Url& index, const IndexRequest& request) {
    const auto source = file.package ? util::Url::parse(file.package->source) : std::nullopt;
    return source && (source->is_https() || !request.needs_https()) &&
           address::file_key(*source) == address::file_key(address::masked(index));
}

FilesByName offered_files(const IndexRequest& request, const util::Url& index,
                          const std::vector<HeldFile>& of_package, FilesByName linked) {
    const auto is_own = [&](const HeldFile& file) {
        return file.kind != HeldFile::Kind::cached && is_from_index(file, index, request);
    };
    const bool has_own = !linked.empty() || std::ranges::any_of(of_package, is_own);
    for (const auto& file : of_package) {
        const auto& package = file.package.value();
        const bool is_plain = file.kind == HeldFile::Kind::packed && package.source.empty();
        if (file.kind == HeldFile::Kind::cached || (has_own && !is_plain && !is_own(file))) {
            continue;
        }
        if (auto& listed = linked[package.filename]; listed.sha256 == file.sha256) {
            listed.package.value().attributes.insert(package.attributes.begin(), package.attributes.end());
        } else {
            listed = file;
        }
    }
    return linked;
}

std::optional<HeldFile> linked_file(HeldFiles& held, std::string_view url, const model::Package& package,
                                    const std::string& sha256) {
    const auto target = util::Url::parse_http(url);
    auto files = target ? held.at(*target) : std::vector<HeldFile>();
    std::erase_if(files, [&](const HeldFile& file) {
        return (!sha256.empty() && file.sha256 != sha256) ||
               (file.kind == HeldFile::Kind::cached && file.headers.has("Content-Encoding"));
    });
    if (files.empty()) {
        return std::nullopt;
    }
    auto file = std::move(files.back());
    auto attributes = file.package ? file.package->attributes : package.attributes;
    file.package = package;
    file.package->attributes.merge(attributes);
    return file;
}

std::optional<Answer> file_named(const IndexRequest& request, const FilesByName& files,
                                 const std::string& name) {
    const auto found = files.find(name);
    if (found == files.end() || !request.trusts(found->second)) {
        return std::nullopt;
    }
    return found->second;
}

} // namespace mirror::ecosystems
