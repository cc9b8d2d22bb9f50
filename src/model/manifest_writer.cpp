#include "mirror/model/manifest_writer.hpp"

#include "mirror/util/toml.hpp"

#include <fmt/core.h>

#include <sstream>

namespace mirror::model {
namespace {

std::string quoted(const std::string& text) {
    std::ostringstream stream;
    stream << toml::toml_formatter(toml::value<std::string>(text), toml::format_flags::none);
    return stream.str();
}

template <typename Urls>
std::string url_lines(const Urls& urls) {
    util::Strings mirrors;
    std::transform(urls.begin() + 1, urls.end(), std::back_inserter(mirrors),
                   [](const auto& url) { return url.str(); });
    return toml_line("url", urls.at(0).str()) + toml_line("mirrors", mirrors);
}

bool has_anonymous_entry(const Manifest& manifest) {
    const auto in = [](const auto& entries) {
        return std::any_of(entries.begin(), entries.end(),
                           [](const Entry& entry) { return entry.anonymous; });
    };
    return in(manifest.git) || in(manifest.files) || in(manifest.packages);
}

std::string table(std::string_view kind, const Entry& entry, const std::string& lines) {
    return fmt::format("\n{}[[{}]]\n{}{}", as_comment(entry.where), kind, lines,
                       entry.optional ? "optional = true\n" : "");
}

} // namespace

std::string toml_line(std::string_view key, const std::string& text) {
    return text.empty() ? "" : fmt::format("{} = {}\n", key, quoted(text));
}

std::string toml_line(std::string_view key, util::Strings texts) {
    std::transform(texts.begin(), texts.end(), texts.begin(), quoted);
    if (texts.size() < 2) {
        return texts.empty() ? "" : fmt::format("{} = [{}]\n", key, texts[0]);
    }
    return fmt::format("{} = [\n    {},\n]\n", key, util::join(texts, ",\n    "));
}

// A comment must be valid UTF-8, which a file's name need not be.
std::string as_comment(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
    return text.empty() ? "" : fmt::format("# {}\n", text);
}

std::string to_toml(const Manifest& manifest) {
    auto text = toml_line("name", manifest.name) + toml_line("description", manifest.description);
    text += has_anonymous_entry(manifest) ? "anonymous = true\n" : "";
    for (const auto& entry : manifest.git) {
        text +=
            table("git", entry,
                  url_lines(entry.urls) + toml_line("refs", entry.refs) + toml_line("head", entry.head) +
                      (entry.shallow ? "shallow = true\n" : "") + (entry.lfs == true ? "lfs = true\n" : "") +
                      (entry.submodules ? "" : "submodules = false\n"));
    }
    for (const auto& entry : manifest.files) {
        auto lines = url_lines(entry.urls);
        for (const auto& [algorithm, digest] : entry.pins) {
            lines += toml_line(algorithm, digest);
        }
        text += table("file", entry, lines);
    }
    for (const auto& entry : manifest.packages) {
        text += table(entry.spec->table(), entry,
                      entry.spec->to_toml() + toml_line("platforms", entry.platforms));
    }
    return text;
}

} // namespace mirror::model
