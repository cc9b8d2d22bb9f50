#include "mirror/ecosystems/table.hpp"

#include "apt/apt.hpp"
#include "cargo/cargo.hpp"
#include "conda/conda.hpp"
#include "huggingface/huggingface.hpp"
#include "maven/maven.hpp"
#include "npm/npm.hpp"
#include "pypi/pypi.hpp"
#include "rpm/rpm.hpp"

#include <array>

namespace mirror::ecosystems {

namespace {

/// Where two would claim a file, the first has it.
constexpr std::array k_table = {
    &conda::k_ecosystem,       // conda, mamba and pixi
    &pypi::k_ecosystem,        // pip and uv
    &apt::k_ecosystem,         // Debian and Ubuntu
    &rpm::k_ecosystem,         // dnf and yum
    &maven::k_ecosystem,       // Maven and Gradle
    &npm::k_ecosystem,         // npm and its kin
    &cargo::k_ecosystem,       // Rust
    &huggingface::k_ecosystem, // models
};

using Test = bool (*)(const util::Url&);

bool any_row_says(Test Ecosystem::*test, const util::Url& url) {
    return std::any_of(k_table.begin(), k_table.end(),
                       [&](const Ecosystem* row) { return row->*test != nullptr && (row->*test)(url); });
}

} // namespace

std::span<const Ecosystem* const> all() {
    return k_table;
}

const Ecosystem* find(std::string_view name) {
    const auto* found =
        std::find_if(k_table.begin(), k_table.end(), [&](const Ecosystem* row) { return row->name == name; });
    return found != k_table.end() ? *found : nullptr;
}

std::string title_of(std::string_view name) {
    const auto* row = find(name);
    return std::string(row != nullptr ? row->title : name);
}

std::span<const model::PackageTable> package_tables() {
    static const auto k_tables = [] {
        std::vector<model::PackageTable> tables;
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
    std::vector<PinnedFile> files;
    for (const auto* row : k_table) {
        auto own = entries;
        std::erase_if(own, [&](const auto& entry) { return entry.spec->table() != row->entry.name; });
        if (!own.empty()) {
            std::ranges::move(row->resolve(own, context), std::back_inserter(files));
        }
    }
    return files;
}

policy::UrlClass classify(const util::Url& url) {
    return {any_row_says(&Ecosystem::is_immutable, url), any_row_says(&Ecosystem::is_index, url)};
}

bool is_routine_probe(const util::Url& url) {
    return any_row_says(&Ecosystem::is_probe, url);
}

std::optional<model::Package> identify(const std::string& filename, const util::FileSlice& content) {
    for (const auto* row : k_table) {
        if (auto package = row->identify != nullptr ? row->identify(filename, content) : std::nullopt) {
            return package;
        }
    }
    return std::nullopt;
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

std::optional<IndexMatch> match_index(const util::Url& url) {
    for (const auto* row : k_table) {
        if (auto path = row->match_index != nullptr ? row->match_index(url) : std::nullopt) {
            return IndexMatch{*row, std::move(*path)};
        }
    }
    return std::nullopt;
}

bool is_generated_page(const util::Url& url) {
    const auto match = match_index(url);
    return match && url.query.empty() && url.path == match->path.page;
}

} // namespace mirror::ecosystems
