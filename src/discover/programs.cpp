#include "programs.hpp"

namespace mirror::discover {
namespace {

/// A command line as getopt would split it.
struct Arguments {
    util::Strings operands;
    /// By name, without hyphens.
    std::multimap<std::string, std::string> options;

    /// `letters` and `names` are the options that take a value.
    Arguments(const util::Strings& words, std::size_t first, std::string_view letters,
              std::string_view names) {
        for (auto i = first; i < words.size(); ++i) {
            const auto next = [&] { return ++i < words.size() ? words[i] : std::string(); };
            std::string_view word = words[i];
            if (util::consume_prefix(word, "--")) {
                const auto halves = util::cut(word, "=");
                const bool takes_next = !halves.found && util::has(util::words(names), word);
                options.emplace(halves.before, takes_next ? next() : std::string(halves.after));
            } else if (word.size() > 1 && util::consume_prefix(word, "-")) {
                const auto valued = std::min(word.find_first_of(letters), word.size());
                for (const char flag : word.substr(0, valued)) {
                    options.emplace(std::string(1, flag), "");
                }
                if (valued < word.size()) {
                    options.emplace(word.substr(valued, 1),
                                    valued + 1 < word.size() ? std::string(word.substr(valued + 1)) : next());
                }
            } else {
                operands.emplace_back(word);
            }
        }
    }

    std::optional<std::string> find(std::initializer_list<const char*> names) const {
        for (const auto* name : names) {
            if (const auto option = options.find(name); option != options.end()) {
                return option->second;
            }
        }
        return std::nullopt;
    }
};

std::string last_segment(std::string_view path) {
    util::consume_suffix(path, "/");
    return std::string(path.substr(path.rfind('/') + 1));
}

std::vector<Download> from_operands(const util::Strings& operands, const std::optional<std::string>& output) {
    const bool has_plain_url = std::any_of(operands.begin(), operands.end(), looks_like_url);
    std::vector<Download> downloads;
    for (const auto& operand : operands) {
        // Beside a URL, an unknown word is most likely more options.
        if (looks_like_url(operand) || (!has_plain_url && starts_with_hole(operand))) {
            downloads.push_back({operand, last_segment(output.value_or(operand))});
        }
    }
    return downloads;
}

std::vector<Download> read_wget(const util::Strings& words) {
    const Arguments arguments(
        words, 1, "aABDeiIlnoOPQRtTUwX",
        "output-document output-file directory-prefix header user-agent referer tries timeout "
        "user password input-file post-data post-file ca-certificate waitretry");
    if (arguments.find({"post-data", "post-file", "spider"})) {
        return {};
    }
    if (const auto list = arguments.find({"i", "input-file"})) {
        return {{hole("the URLs in " + *list), {}}};
    }
    return from_operands(arguments.operands, arguments.find({"O", "output-document"}));
}

std::vector<Download> read_curl(const util::Strings& words) {
    Arguments arguments(
        words, 1, "AbcCdDeEFHKmoPQrtTuUwxXyYz",
        "output output-dir url header user user-agent referer proxy request data data-binary data-raw "
        "data-urlencode json form upload-file retry retry-delay retry-max-time max-time connect-timeout "
        "cacert cookie cookie-jar write-out proto continue-at noproxy");
    if (arguments.find({"d", "data", "data-binary", "data-raw", "json", "F", "form", "T", "upload-file"}) ||
        arguments.find({"X", "request"}).value_or("GET") != "GET") {
        return {};
    }
    if (const auto url = arguments.find({"url"})) {
        arguments.operands.push_back(*url);
    }
    return from_operands(arguments.operands, arguments.find({"o", "output"}));
}

} // namespace

util::Strings without_launchers(util::Strings words) {
    const util::Strings launchers = {"sudo",    "env",   "command", "exec",  "time",
                                     "timeout", "nohup", "nice",    "retry", "eval"};
    if (!words.empty() && util::has(launchers, words[0])) {
        const auto program = std::find_if(words.begin(), words.end(), [](const auto& word) {
            return util::has({"wget", "curl", "git"}, last_segment(word));
        });
        words.erase(words.begin(), program);
    }
    return words;
}

std::vector<Download> downloads_in(const util::Strings& words) {
    const auto program = words.empty() ? "" : last_segment(words[0]);
    if (program == "wget") {
        return read_wget(words);
    }
    return program == "curl" ? read_curl(words) : std::vector<Download>();
}

std::optional<Clone> clone_in(const util::Strings& words) {
    // CMake calls it through a variable.
    if (words.empty() || (last_segment(words[0]) != "git" && words[0] != hole("GIT_EXECUTABLE"))) {
        return std::nullopt;
    }
    const Arguments arguments(words, 1, "bcCjou",
                              "branch depth config origin jobs filter reference shallow-since");
    auto operands = arguments.operands;
    if (operands.size() < 2 || operands[0] != "clone") {
        return std::nullopt;
    }
    const auto plain = std::find_if(operands.begin() + 1, operands.end(),
                                    [](const auto& word) { return !starts_with_hole(word); });
    const bool is_url =
        plain != operands.end() && (util::contains(*plain, "://") || plain->starts_with("git@"));
    operands.erase(operands.begin(), is_url ? plain : operands.begin() + 1);

    const auto name = last_segment(operands[operands.size() > 1 ? 1 : 0]);
    std::string_view folder = name;
    util::consume_suffix(folder, ".git");
    return Clone{operands[0], arguments.find({"b", "branch"}).value_or(""), std::string(folder),
                 arguments.find({"recursive", "recurse-submodules"}).has_value()};
}

void add_command_line(Findings& findings, const Site& site, const util::Strings& line) {
    const auto words = without_launchers(line);
    for (const auto& download : downloads_in(words)) {
        findings.add_file(site, {download.url});
    }
    if (const auto clone = clone_in(words)) {
        findings.add_repository(site, clone->url, clone->ref, clone->submodules);
    }
}

} // namespace mirror::discover
