#include "mirror/model/manifest_writer.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <sstream>

namespace mirror::model {
namespace {

std::string quoted(const std::string& text) {
    std::ostringstream stream;
    stream << toml::toml_formatter(toml::value<std::string>(text), toml::format_flags::none);
    return stream.str();
}

std::string line(std::string_view key, const std::string& text) {
    return text.empty() ? "" : fmt::format("{} = {}\n", key, quoted(text));
}

std::string line(std::string_view key, util::Strings texts) {
    std::transform(texts.begin(), texts.end(), texts.begin(), quoted);
    if (texts.size() < 2) {
        return texts.empty() ? "" : fmt::format("{} = [{}]\n", key, texts[0]);
    }
    return fmt::format("{} = [\n    {},\n]\n", key, util::join(texts, ",\n    "));
}

template <typename Urls>
std::string url_lines(const Urls& urls) {
    util::Strings mirrors;
    std::transform(urls.begin() + 1, urls.end(), std::back_inserter(mirrors),
                   [](const auto& url) { return url.str(); });
    return line("url", urls.at(0).str()) + line("mirrors", mirrors);
}

bool has_anonymous_entry(const Manifest& manifest) {
    const auto in = [](const auto& entries) {
        return std::any_of(entries.begin(), entries.end(),
                           [](const Entry& entry) { return entry.anonymous; });
    };
    return in(manifest.git) || in(manifest.files) || in(manifest.pip);
}

std::string table(std::string_view kind, const Entry& entry, const std::string& lines) {
    return fmt::format("\n{}[[{}]]\n{}{}", as_comment(entry.where), kind, lines,
                       entry.optional ? "optional = true\n" : "");
}

} // namespace

// A comment must be valid UTF-8, which a file's name need not be.
std::string as_comment(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
    return text.empty() ? "" : fmt::format("# {}\n", text);
}

std::string to_toml(const Manifest& manifest) {
    auto text = line("name", manifest.name) + line("description", manifest.description);
    text += has_anonymous_entry(manifest) ? "anonymous = true\n" : "";
    for (const auto& entry : manifest.git) {
        text +=
            table("git", entry,
                  url_lines(entry.urls) + line("refs", entry.refs) + line("head", entry.head) +
                      (entry.shallow ? "shallow = true\n" : "") + (entry.lfs == true ? "lfs = true\n" : "") +
                      (entry.submodules ? "" : "submodules = false\n"));
    }
    for (const auto& entry : manifest.files) {
        auto lines = url_lines(entry.urls);
        for (const auto& [algorithm, digest] : entry.pins) {
            lines += line(algorithm, digest);
        }
        text += table("file", entry, lines);
    }
    for (const auto& entry : manifest.pip) {
        text += table("pip", entry,
                      line("requirements", entry.requirements) + line("python", entry.python) +
                          line("platforms", entry.platforms) +
                          line("index", entry.index ? entry.index->str() : ""));
    }
    return text;
}

} // namespace mirror::model
