#include "programs.hpp"

namespace mirror::scan {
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

/// wget and curl take example.org/a.zip for an http URL.
bool lacks_only_scheme(const std::string& word) {
    const auto halves = util::cut(word, "/");
    return halves.found && util::is_word(halves.before, ".-") && util::is_alnum(word[0]) &&
           util::contains(halves.before, ".");
}

util::Strings urls_among(const util::Strings& operands) {
    util::Strings urls;
    std::ranges::copy_if(operands, std::back_inserter(urls), looks_like_url);
    if (!urls.empty()) { // Beside a URL, an unknown word is most likely more options.
        return urls;
    }
    for (const auto& operand : operands) {
        if (starts_with_hole(operand) || lacks_only_scheme(operand)) {
            urls.push_back(starts_with_hole(operand) ? operand : "http://" + operand);
        }
    }
    return urls;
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
    const bool crawls = arguments.find({"r", "recursive", "m", "mirror"}).has_value();
    const auto folder = arguments.find({"P", "directory-prefix"}).value_or("");
    std::vector<Download> downloads;
    for (const auto& url : urls_among(arguments.operands)) {
        const auto file =
            arguments.find({"O", "output-document"}).value_or(join_paths(folder, last_segment(url)));
        downloads.push_back(
            {crawls && !names_file(url) ? url + hole("all that it links to") : url, file == "-" ? "" : file});
    }
    return downloads;
}

std::vector<Download> read_curl(const util::Strings& words) {
    Arguments arguments(
        words, 1, "AbcCdDeEFHKmoPQrtTuUwxXyYz",
        "output output-dir url header user user-agent referer proxy request data data-binary data-raw "
        "data-urlencode json form upload-file retry retry-delay retry-max-time max-time connect-timeout "
        "cacert cookie cookie-jar write-out proto continue-at noproxy");
    if (arguments.find(
            {"d", "data", "data-binary", "data-raw", "json", "F", "form", "T", "upload-file", "I", "head"}) ||
        arguments.find({"X", "request"}).value_or("GET") != "GET") {
        return {};
    }
    if (const auto url = arguments.find({"url"})) {
        arguments.operands.push_back(*url);
    }
    // Each URL takes the next -o. Where -O is mixed in, it is not told which are whose.
    auto [output, end] = arguments.options.equal_range(arguments.find({"o"}) ? "o" : "output");
    const bool keeps_names = arguments.find({"O", "remote-name"}).has_value();
    std::vector<Download> downloads;
    for (const auto& url : urls_among(arguments.operands)) {
        if (keeps_names) {
            downloads.push_back({url, last_segment(url)});
        } else {
            downloads.push_back({url, output == end ? "" : (output++)->second});
        }
    }
    return downloads;
}

/// "wget" for /usr/bin/wget, and for a variable such as WGET_EXECUTABLE that is set elsewhere.
std::string program_name(const std::string& word) {
    if (leading_hole(word) != word) {
        return last_segment(word);
    }
    const auto words = util::words(util::to_lower(util::replace_all(shown(word), "_", " ")));
    for (std::string name : {"wget", "curl", "git"}) {
        if (!words.empty() && (words[0] == '<' + name + '>' || words[0] == '<' + name)) {
            return name;
        }
    }
    return word;
}

/// Those whose arguments are only text.
bool only_talks(std::string_view callee) {
    return util::has({"[", "[[", "test", "grep", "sed", "die", "option", "basename", "dirname"}, callee) ||
           mentions(callee,
                    {"echo", "print", "message", "msg", "warn", "error", "info", "log_", "propert"}) ||
           callee == "log";
}

bool says_it_downloads(std::string_view callee, const util::Strings& arguments) {
    if (callee == "svn" || callee == "hg") {
        return !arguments.empty() && util::has({"co", "checkout", "export", "clone"}, arguments[0]);
    }
    return is_known(callee) && mentions(callee, {"download", "fetch", "clone", "aria2c"});
}

} // namespace

util::Strings plain_command(util::Strings words) {
    if (words.empty() || only_talks(words[0])) {
        return words;
    }
    const auto first = program_name(words[0]);
    const bool is_launcher = util::has(
        {"sudo", "env", "command", "exec", "time", "timeout", "nohup", "nice", "retry", "eval", "xargs"},
        first);
    // Any other program may be one too, but without a URL it is more likely installing wget than running it.
    const bool has_url = std::ranges::any_of(words, looks_like_url);
    auto program = words.begin();
    if (is_launcher || has_url) {
        program = std::ranges::find_if(words, [](const auto& word) {
            return util::has({"wget", "curl", "git", "sh", "bash"}, program_name(word));
        });
    }
    if (program != words.end()) {
        words.erase(words.begin(), program);
    }
    words[0] = program_name(words[0]);
    if (first == "xargs") {
        words.push_back(hole("the input of xargs"));
    }
    return words;
}

std::vector<Download> downloads_in(const util::Strings& words) {
    if (words[0] == "wget") {
        return read_wget(words);
    }
    return words[0] == "curl" ? read_curl(words) : std::vector<Download>();
}

std::optional<Clone> clone_in(const util::Strings& words) {
    if (words[0] != "git") {
        return std::nullopt;
    }
    const Arguments arguments(words, 1, "bcCjou",
                              "branch depth config origin jobs filter reference shallow-since");
    auto operands = arguments.operands;
    if (operands.size() > 2 && operands[0] == "submodule" && operands[1] == "add") {
        operands.erase(operands.begin());
    } else if (operands.size() < 2 || operands[0] != "clone") {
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

void add_unknown_call(Findings& findings, const Site& site, std::string_view callee,
                      const util::Strings& arguments) {
    const bool downloads = says_it_downloads(callee, arguments);
    util::Strings urls;
    std::ranges::copy_if(arguments, std::back_inserter(urls),
                         [](const auto& word) { return looks_like_url(word) && !util::contains(word, " "); });
    if (urls.empty() && downloads && !arguments.empty() && starts_with_hole(arguments[0]) &&
        names_archive(arguments[0])) {
        findings.add_file(site, {arguments[0]});
    }
    if (urls.empty() || only_talks(callee)) {
        return;
    }
    util::Strings checksums;
    std::ranges::copy_if(arguments, std::back_inserter(checksums), [&](const auto& word) {
        return is_checksum(word) && !may_be_commit(word, urls[0]);
    });
    const bool is_one_file = urls.size() == 1 && names_file(urls[0]);
    if (is_one_file && checksums.size() == 1) {
        const auto digest = digest_in(checksums[0]);
        findings.add_file(site, urls, {{algorithm_of(digest), digest}});
        return;
    }
    for (const auto& url : urls) {
        if (names_archive(url) || (downloads && is_one_file)) {
            findings.add_file(site, {url}, {{"", checksums.empty() ? "" : hole("a checksum")}});
        } else if (downloads) {
            findings.add_problem(site, "cannot tell what this call downloads from " + shown(url));
        }
    }
}

} // namespace mirror::scan
