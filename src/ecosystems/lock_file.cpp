#include "mirror/ecosystems/lock_file.hpp"

#include "mirror/address/secrets.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems {

bool TreeCopy::contains(const util::Path& path) const {
    return !top.empty() && (path / "").string().starts_with((top / "").string());
}

std::string TreeCopy::shown(const std::string& text) const {
    return top.empty()
               ? text
               : util::replace_all(util::replace_all(text, (top / "").string(), ""), top.string(), ".");
}

util::Error TreeCopy::shown(const util::Error& error) const {
    return top.empty()
               ? error
               : util::Error(shown(std::string(error.what())), error.remedy(), error.kind(), error.cause());
}

model::Entry LockFile::entry_at(std::string place) const {
    model::Entry entry = *this;
    entry.where = std::move(place);
    return entry;
}

util::Error LockFile::unknown_version(const std::string& place, std::string_view found,
                                      std::string_view known, std::string_view writer) {
    if (found.empty()) {
        return util::Error(fmt::format("{}: the lock file names no version of its format", place),
                           fmt::format("Check that it is whole, or write it again with {}.", writer));
    }
    return util::Error(
        fmt::format("{}: the lock file has version {}, and this mirror reads {}", place, found, known),
        fmt::format("Use a newer mirror, lock with a {} that writes a known version, or use `mirror record`.",
                    writer));
}

std::string read_project_file(const util::Path& path) {
    constexpr std::uint64_t k_largest = 64ULL << 20U;
    auto text = util::decode_text(util::read_file_within(path, k_largest, "Give a lock file."));
    if (text.find('\0') != std::string::npos) {
        throw util::Error(fmt::format("{} is not text", path.string()),
                          "Save it as UTF-8, or as UTF-16 with a byte order mark.");
    }
    return text;
}

std::string with_variables(std::string_view text, const std::string& where, model::Access access) {
    std::string result;
    for (auto start = util::cut(text, "${"); start.found; start = util::cut(text, "${")) {
        const auto name = util::cut(start.after, "}");
        if (access != model::Access::user) {
            throw util::Error(
                fmt::format("{}: a scanned lock may not read the variable {}", where, name.before),
                "If you trust the lock, name it in a manifest of your own.");
        }
        const auto value = util::Environment::current().get(name.before);
        if (value.empty()) {
            throw util::Error(fmt::format("{}: the variable {} is not set", where, name.before),
                              "Set it, as you would to install.");
        }
        result.append(start.before).append(value);
        text = name.after;
    }
    return result.append(text);
}

util::Digests parse_pin(std::string_view text, const std::string& where) {
    if (text.empty()) {
        return {};
    }
    const auto halves = util::cut(text, util::contains(text, ":") ? ":" : "=");
    auto digest = util::to_lower(halves.after);
    const auto length = util::digest_length(halves.before);
    if (length == 0 || !util::is_lower_hex(digest, length)) {
        throw util::Error(
            fmt::format("{}: \"{}\" is not an MD5, SHA-1, SHA-256 or SHA-512 hash", where, text),
            "Write the file again with the program that made it.");
    }
    return {{std::string(halves.before), std::move(digest)}};
}

util::Url parse_download_url(std::string_view text, const std::string& where) {
    auto url = util::Url::parse_http(text);
    if (!url) {
        throw util::Error(
            fmt::format("{}: \"{}\" is not an http or https URL", where, address::redact_text(text)),
            "Only downloads can be packed. Take it from a server, or carry it with the project.");
    }
    return std::move(*url);
}

model::GitEntry locked_repository(const model::Entry& entry, std::string_view url, const std::string& commit,
                                  const std::string& ref) {
    util::consume_prefix(url, "git+");
    const auto parsed = address::RepositoryUrl::parse(url.substr(0, url.find_first_of("?#")));
    if (!parsed) {
        throw util::Error(fmt::format("{}: \"{}\" is not a repository's network URL", entry.where,
                                      address::redact_text(url)),
                          "Use https://, http://, git:// or ssh://.");
    }
    model::GitEntry git;
    static_cast<model::Entry&>(git) = entry;
    git.urls = {*parsed};
    for (const auto& name : {commit, ref}) {
        if (!name.empty()) {
            util::add_once(git.refs, name);
        }
    }
    return git;
}

} // namespace mirror::ecosystems
