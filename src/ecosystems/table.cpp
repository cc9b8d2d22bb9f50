#include "mirror/ecosystems/table.hpp"

#include "lock_entry.hpp"
#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"

#include <array>

namespace mirror::ecosystems {

// Each is defined in the folder of its name.
extern const Ecosystem k_apt, k_cargo, k_conda, k_go, k_huggingface, k_maven, k_npm, k_oci, k_pypi, k_rpm;

namespace {

/// If two ecosystems claim a file, the earlier row wins. Conda is resolved first, since it may bring a
/// Python.
constexpr std::array k_table = {
    &k_conda,       // conda, mamba and pixi
    &k_pypi,        // pip and uv
    &k_apt,         // Debian and Ubuntu
    &k_rpm,         // dnf and yum
    &k_maven,       // Maven and Gradle
    &k_npm,         // npm and compatible clients
    &k_cargo,       // Rust
    &k_go,          // Go's module proxies
    &k_huggingface, // models
    &k_oci,         // container images, and Ollama's models
};

bool matches_any(Ecosystem::Globs globs, const util::Url& url) {
    return std::ranges::any_of(globs, [&](const char* glob) { return util::matches_glob(glob, url.path); });
}

bool is_immutable(const util::Url& url) {
    return std::ranges::any_of(k_table, [&](const Ecosystem* row) {
        return matches_any(row->immutable_globs, url) ||
               (row->is_immutable != nullptr && row->is_immutable(url));
    });
}

const Ecosystem* row_with_index(const util::Url& url, const http::Headers& request) {
    const auto extension = address::binary_extension(url);
    if (matches_any({"*.tar", "*.tar.*", "*.tgz"}, url) || extension == ".tar.gz") {
        return nullptr;
    }
    // An index may be compressed, but a model is none, whatever folder it lies in. Only a client's headers
    // can outweigh the name, as for npm's lodash.zip.
    const bool may_match = util::has({"", ".gz", ".bz2", ".xz", ".zst", ".lz", ".lz4", ".lzma"}, extension);
    const auto* found = std::ranges::find_if(k_table, [&](const Ecosystem* row) {
        return (may_match && matches_any(row->index_globs, url)) ||
               (row->is_index != nullptr && row->is_index(url, request));
    });
    return found != k_table.end() ? *found : nullptr;
}

} // namespace

std::span<const Ecosystem* const> all() {
    return k_table;
}

const Ecosystem* find(std::string_view name) {
    const auto* found = std::ranges::find(k_table, name, &Ecosystem::name);
    return found != k_table.end() ? *found : nullptr;
}

std::string title_of(std::string_view name) {
    const auto* row = find(name);
    return std::string(row != nullptr ? row->title : name);
}

std::span<const model::PackageTable> package_tables() {
    static const auto k_tables = [] {
        std::vector<model::PackageTable> tables = {{LockSpec::k_table, LockSpec::k_keys, LockSpec::read}};
        for (const auto* row : k_table) {
            if (row->entry.read != nullptr) {
                tables.push_back(row->entry);
            }
        }
        return tables;
    }();
    return k_tables;
}

std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context) {
    const auto attempt = [&](const model::Entry& entry, const TreeCopy& copy, const std::string& what,
                             const auto& work) {
        try {
            work();
        } catch (const util::Error& error) {
            context.fail(entry, what, copy.shown(error));
        }
    };
    // A mistake in any lock's name shows before a solver runs.
    std::vector<OpenLock> locks;
    for (const auto& entry : entries) {
        if (const auto* lock = dynamic_cast<const LockSpec*>(entry.spec.get())) {
            attempt(entry, lock->copy, lock->copy.shown(lock->path),
                    [&] { locks.push_back(open_lock(entry)); });
        }
    }
    std::vector<PinnedFile> files;
    for (const auto* row : k_table) {
        for (const auto& lock : locks) {
            if (std::ranges::any_of(row->locks, [&](const auto& format) { return &format == lock.format; })) {
                attempt(lock.file, lock.file.copy, lock.file.name(),
                        [&] { util::append(files, lock.format->resolve(lock.file, context)); });
            }
        }
        auto own = entries;
        std::erase_if(own, [&](const auto& entry) { return entry.spec->table() != row->entry.name; });
        if (!own.empty()) {
            util::append(files, row->resolve(own, context));
        }
    }
    return files;
}

policy::UrlClass classify(const util::Url& url, const http::Headers& request) {
    if (is_immutable(url)) {
        return {.is_immutable = true};
    }
    const auto* row = row_with_index(url, request);
    return {.is_index = row != nullptr, .is_listing = row != nullptr && row->read_index != nullptr};
}

const Ecosystem* index_owner(const util::Url& url, const http::Headers& request) {
    return is_immutable(url) ? nullptr : row_with_index(url, request);
}

std::string covered_prefix(const util::Url& index, const http::Headers& request) {
    const auto* row = index_owner(index, request);
    auto covered = address::masked(index);
    covered.query.clear();
    const auto own = row != nullptr && row->covered_path != nullptr ? row->covered_path(covered.path) : "";
    covered.path = own.empty() ? covered.path.substr(0, covered.path.rfind('/') + 1) : own;
    return covered.str();
}

bool is_routine_probe(const util::Url& url) {
    return std::ranges::any_of(k_table, [&](const Ecosystem* row) {
        return matches_any(row->probe_globs, url) || (row->is_probe != nullptr && row->is_probe(url));
    });
}

bool needs_location(const util::Url& url) {
    return std::ranges::any_of(k_table,
                               [&](const Ecosystem* row) { return matches_any(row->located_globs, url); });
}

std::optional<model::Package> identify(const util::Url& url, const model::Response& response,
                                       const util::FileSlice& content) {
    for (const auto* row : k_table) { // First, since people also publish wheels on a hub.
        if (auto package = row->identify != nullptr ? row->identify(url, content) : std::nullopt;
            package && model::Package::is_filename(package->filename)) {
            return package;
        }
    }
    return identify_on_hub(url, response, content);
}

std::optional<model::Package> identify_on_hub(const util::Url& url, const model::Response& response,
                                              const util::FileSlice& content) {
    const auto resource = find_on_hub(url);
    try {
        return resource ? resource->api->identify(url, response, content) : std::nullopt;
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
        return std::nullopt; // It only has a hub's shape of URL.
    }
}

std::optional<HubResource> find_on_hub(const util::Url& url) {
    for (const auto* row : k_table) {
        if (auto resource = row->hub != nullptr && url.is_http() ? row->hub->match(url) : std::nullopt) {
            resource->api = row->hub;
            return resource;
        }
    }
    return std::nullopt;
}

std::optional<util::Url> original_url(const util::Url& own) {
    for (const auto* row : k_table) {
        if (row->hub != nullptr && row->hub->original_url != nullptr) {
            if (auto url = row->hub->original_url(own)) {
                return url;
            }
        }
    }
    return std::nullopt;
}

policy::OtherNames other_names(const util::Url& url) {
    using Kind = HubResource::Kind;
    const auto resource = find_on_hub(url);
    if (!resource) {
        return {};
    }
    // Any URL can be given a token's query, so its path must be a token's too.
    const bool is_token =
        resource->kind == Kind::token && (url.path.ends_with("token") || url.path.ends_with("auth"));
    return {resource->api->other_names(url),
            is_token || resource->kind == Kind::greeting || resource->kind == Kind::transfer};
}

bool is_from_hub(const std::optional<model::Package>& package) {
    const auto* row = package ? find(package->ecosystem) : nullptr;
    return row != nullptr && row->hub != nullptr;
}

Artifacts::Artifacts(const std::vector<model::File>& files) {
    for (const auto* row : k_table) {
        for (auto& artifact : row->hub != nullptr ? row->hub->artifacts(files) : std::vector<Artifact>()) {
            members.insert(artifact.files.begin(), artifact.files.end());
            list.push_back(std::move(artifact));
        }
    }
}

std::optional<model::Purl> purl_of(const model::File& file) {
    const auto url = util::Url::parse(file.urls.at(0)).value();
    for (const auto* row : k_table) {
        if (auto purl = row->purl != nullptr ? row->purl(file, url) : std::nullopt;
            purl && !purl->name.empty()) {
            return purl;
        }
    }
    return std::nullopt;
}

std::optional<IndexAnswer> answer(const IndexRequest& request) {
    const auto resource = find_on_hub(request.url);
    for (const auto* row : k_table) {
        const auto own = resource && row->hub == resource->api ? row->hub->answer : row->answer;
        if (auto found = own != nullptr ? own(request) : std::nullopt) {
            return IndexAnswer{*row, std::move(*found)};
        }
    }
    return std::nullopt;
}

util::Strings unlisted(const util::Url& replaced, const model::Snapshot& snapshot, HeldFiles& held) {
    const auto* row = index_owner(replaced, {});
    return row != nullptr && row->unlisted != nullptr ? row->unlisted(replaced, snapshot, held)
                                                      : util::Strings();
}

std::vector<util::Url> companions(const util::Url& url) {
    std::vector<util::Url> urls;
    for (const auto* row : k_table) {
        for (auto& path : row->companions != nullptr ? row->companions(url.path) : util::Strings()) {
            urls.emplace_back(url).path = std::move(path);
        }
    }
    return urls;
}

std::optional<IndexPath> match_index(const util::Url& url) {
    for (const auto* row : k_table) {
        if (auto path = row->match_index != nullptr ? row->match_index(url) : std::nullopt) {
            return path;
        }
    }
    return std::nullopt;
}

bool is_generated_page(const util::Url& url) {
    const auto match = match_index(url);
    return match && url.query.empty() && url.path == match->page;
}

} // namespace mirror::ecosystems
