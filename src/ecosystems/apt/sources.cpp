#include "mirror/ecosystems/apt/sources.hpp"

#include "lockstep.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/process.hpp"
#include "stanzas.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::apt {
namespace {

/// Cloud images name a file that lists the mirrors.
std::string first_mirror(std::string_view url) {
    if (util::consume_prefix(url, "mirror+file:")) {
        for (const auto& word : util::words(util::try_read_file(url).value_or(""))) {
            if (util::Url::parse_http(word)) {
                return word;
            }
        }
    }
    return std::string(url);
}

void add_line(AptSources& sources, std::string_view line) {
    auto words = util::words(util::cut(line, "#").before);
    std::ranges::transform(words, words.begin(), first_mirror);
    if (const auto source = Source::parse(util::join(words, " "))) {
        util::add_once(sources.lines, source->str());
        for (const auto& path : source->keyrings()) {
            if (const auto content = util::try_read_file(path); content && !content->empty()) {
                sources.keys[path] = *content;
            }
        }
    }
}

void add_stanza(AptSources& sources, Stanza stanza) {
    if (util::has({"no", "false"}, util::to_lower(stanza["enabled"]))) {
        return;
    }
    if (auto& key = stanza["signed-by"]; util::contains(key, "BEGIN PGP")) {
        const auto path = fmt::format("/embedded/{}.asc", util::sha256_hex(key).substr(0, 16));
        sources.keys[path] = std::string(util::trim(key)) + '\n';
        key = path;
    }
    std::string options;
    for (const auto& [field, option] :
         {std::pair("architectures", "arch"), std::pair("architectures-add", "arch+"),
          std::pair("architectures-remove", "arch-"), std::pair("signed-by", "signed-by"),
          std::pair("trusted", "trusted"), std::pair("check-valid-until", "check-valid-until")}) {
        if (!stanza[field].empty()) {
            options += fmt::format(" {}={}", option,
                                   util::join(util::words(util::replace_all(stanza[field], ",", " ")), ","));
        }
    }
    for (const auto& type : util::words(stanza["types"])) {
        for (const auto& url : util::words(stanza["uris"])) {
            for (const auto& suite : util::words(stanza["suites"])) {
                add_line(sources,
                         fmt::format("{} [{} ] {} {} {}", type, options, url, suite, stanza["components"]));
            }
        }
    }
}

void add_preferences(AptSources& sources, std::string_view text) {
    for (auto stanza : parse_stanzas(text)) {
        if (stanza.contains("package")) {
            sources.preferences.insert(sources.preferences.end(),
                                       {"Package: " + util::join(util::words(stanza["package"]), " "),
                                        "Pin: " + stanza["pin"], "Pin-Priority: " + stanza["pin-priority"],
                                        "."});
        }
    }
}

util::Path apt_setting(const char* name) {
    const auto said =
        util::run({{"apt-config", "shell", "VALUE", name}, util::Environment::current()}).output;
    return util::cut(util::cut(said, "='").after, "'\n").before;
}

/// A file, and then what its folder of parts holds, in order.
std::vector<util::Path> with_parts(const util::Path& file, const util::Path& folder) {
    auto paths = fs::is_directory(folder) ? util::entries_of(folder) : std::vector<util::Path>();
    std::ranges::sort(paths);
    paths.insert(paths.begin(), file);
    return paths;
}

} // namespace

std::optional<Source> Source::parse(std::string_view line) {
    line = util::trim(util::cut(line, "#").before);
    Source source;
    source.type = line.substr(0, line.find_first_of(" \t["));
    line = util::trim(line.substr(source.type.size()));
    if (util::consume_prefix(line, "[")) {
        const auto options = util::cut(line, "]");
        for (const auto& option : util::words(options.before)) {
            const auto setting = util::cut(option, "=");
            source.options[std::string(setting.before)] = util::replace_all(setting.after, "\"", "");
        }
        line = options.after;
    }
    source.parts = util::words(line);
    const auto url = source.parts.size() < 2 ? std::nullopt : util::Url::parse_http(source.parts[0]);
    if (!url || (source.type != "deb" && source.type != "deb-src")) {
        return std::nullopt;
    }
    source.url = *url;
    source.url.path += source.url.path.ends_with('/') ? "" : "/";
    source.parts.erase(source.parts.begin());
    return source;
}

std::string Source::str() const {
    util::Strings settings;
    for (const auto& [name, value] : options) {
        settings.push_back(fmt::format("{}={}", name, value));
    }
    return fmt::format("{} {}{} {}", type,
                       settings.empty() ? "" : fmt::format("[{}] ", util::join(settings, " ")),
                       url.str_with_user_info(), util::join(parts, " "));
}

util::Strings Source::keyrings() const {
    const auto found = options.find("signed-by");
    auto names = util::words(util::replace_all(found != options.end() ? found->second : "", ",", " "));
    std::erase_if(names, [](const std::string& name) { return util::is_hex(util::cut(name, "!").before); });
    return names;
}

AptSources read_own_sources() {
    const auto environment = util::Environment::current();
    if (!environment.find_program("apt-config")) {
        return {};
    }
    AptSources sources;
    for (const auto& path :
         with_parts(apt_setting("Dir::Etc::sourcelist/f"), apt_setting("Dir::Etc::sourceparts/d"))) {
        const auto text = util::decode_text(util::try_read_file(path).value_or(""));
        if (path.extension() == ".sources") {
            std::ranges::for_each(parse_stanzas(text),
                                  [&](const Stanza& stanza) { add_stanza(sources, stanza); });
        } else if (path.extension() == ".list") {
            std::ranges::for_each(util::split(text, '\n'),
                                  [&](std::string_view line) { add_line(sources, line); });
        }
    }
    for (const auto& path :
         with_parts(apt_setting("Dir::Etc::trusted/f"), apt_setting("Dir::Etc::trustedparts/d"))) {
        const auto content = util::try_read_file(path).value_or("");
        if (!content.empty() && (path.extension() == ".gpg" || path.extension() == ".asc")) {
            sources.keys[path] = content;
            sources.trusted.push_back(path);
        }
    }
    for (const auto& path :
         with_parts(apt_setting("Dir::Etc::preferences/f"), apt_setting("Dir::Etc::preferencesparts/d"))) {
        if (!path.has_extension() || path.extension() == ".pref") {
            add_preferences(sources, util::try_read_file(path).value_or(""));
        }
    }
    sources.foreign_architectures =
        util::words(util::run({{"apt-config", "dump", "--no-empty", "--format", "%v%n", "APT::Architectures"},
                               environment})
                        .output);
    std::erase(sources.foreign_architectures, apt_setting("APT::Architecture").string());
    return sources;
}

util::Strings read_own_lockstep() {
    if (!util::Environment::current().find_program("apt-config")) {
        return {};
    }
    return lockstep_in(util::try_read_file(apt_setting("Dir::State::status/f")).value_or(""),
                       apt_setting("APT::Architecture").string());
}

} // namespace mirror::ecosystems::apt
