#include "downloads.hpp"

#include "readers.hpp"

namespace mirror::scan::shell {
namespace {

using util::Strings;

struct Transfer {
    std::string url;
    /// Empty for the standard output.
    std::string saved_as;
};

/// A command line as getopt would split it.
struct CommandLine {
    Strings operands;
    /// By name, without hyphens.
    std::multimap<std::string, std::string> options;

    /// `letters` and `names` are the options that take a value.
    CommandLine(const Strings& words, std::size_t first, std::string_view letters, std::string_view names) {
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

Strings urls_among(const Strings& operands) {
    auto urls = filtered(operands, looks_like_url);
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

std::vector<Transfer> read_wget(const Strings& words) {
    const CommandLine arguments(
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
    std::vector<Transfer> downloads;
    for (const auto& url : urls_among(arguments.operands)) {
        const auto file =
            arguments.find({"O", "output-document"}).value_or(join_paths(folder, last_segment(url)));
        downloads.push_back(
            {crawls && !names_file(url) ? url + hole("all that it links to") : url, file == "-" ? "" : file});
    }
    return downloads;
}

std::vector<Transfer> read_curl(const Strings& words) {
    CommandLine arguments(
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
    // Each URL takes the next -o. If there is also a -O, all URLs are assumed to keep their names.
    auto [output, end] = arguments.options.equal_range(arguments.find({"o"}) ? "o" : "output");
    const bool keeps_names = arguments.find({"O", "remote-name"}).has_value();
    std::vector<Transfer> downloads;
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

/// True for commands such as echo, which never download their arguments.
bool takes_only_text(std::string_view callee) {
    return util::has({"[", "[[", "test", "grep", "sed", "die", "option", "basename", "dirname"}, callee) ||
           mentions(callee,
                    {"echo", "print", "message", "msg", "warn", "error", "info", "log_", "propert"}) ||
           callee == "log";
}

bool is_download_call(std::string_view callee, const Strings& arguments) {
    if (callee == "svn" || callee == "hg") {
        return !arguments.empty() && util::has({"co", "checkout", "export", "clone"}, arguments[0]);
    }
    return is_known(callee) && mentions(callee, {"download", "fetch", "clone", "aria2c"});
}

// Variables for the current folder, and for the URL of the file whose checksum was last taken.
constexpr std::string_view k_folder = " folder";
constexpr std::string_view k_summed = " summed";

/// The leading space keeps the name apart from those that a script can use.
std::string state_name(std::string_view kind, const std::string& name) {
    return ' ' + std::string(kind) + ' ' + name;
}

std::string base_name(const std::string& path) {
    return last_segment(join_paths("", path));
}

/// A file is also known by its name alone, since the script may change folder before it checks it.
void save(const std::string& path, const Value& url, Scope& scope) {
    scope.set(state_name("path", join_paths("", path)), url);
    scope.set(state_name("file", base_name(path)), url);
}

Value source_of(const std::string& path, const Scope& scope) {
    const auto whole = state_name("path", join_paths("", path));
    return scope.get(util::contains(join_paths("", path), "/") && scope.has(whole)
                         ? whole
                         : state_name("file", base_name(path)));
}

Strings operands_of(Strings words) {
    for (auto word = words.begin(); word != words.end();) {
        const bool takes_value = util::has({"--depth", "-b", "-B", "-c"}, *word) && word + 1 != words.end();
        word = word->starts_with('-') ? words.erase(word, word + (takes_value ? 2 : 1)) : word + 1;
    }
    return words;
}

/// The ref that a git command checks out or fetches; empty if there is none.
std::string ref_wanted(const Strings& words) {
    const auto operands = operands_of(words);
    const bool moves = operands.size() == 3 && util::has({"checkout", "switch", "reset"}, operands[1]);
    const bool fetches =
        operands.size() == 4 && util::has({"fetch", "pull"}, operands[1]) && operands[2] == "origin";
    const auto& ref = operands.back();
    const bool is_ref = ref != "." && !util::has(words, "--") && !ref.ends_with("HEAD") &&
                        ref.find_first_of("~^:*") == std::string::npos;
    return (moves || fetches) && is_ref ? ref : "";
}

} // namespace

Strings plain_command(Strings words) {
    if (words.empty() || takes_only_text(words[0])) {
        return words;
    }
    const auto first = program_name(words[0]);
    const bool is_launcher = util::has(
        {"sudo", "env", "command", "exec", "time", "timeout", "nohup", "nice", "retry", "eval", "xargs"},
        first);
    // Any program may be a launcher, but without a URL it is more likely installing wget than running it.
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

void add_unknown_call(Findings& findings, const Site& site, std::string_view callee,
                      const Strings& arguments) {
    const bool downloads = is_download_call(callee, arguments);
    const auto urls = filtered(
        arguments, [](const auto& word) { return looks_like_url(word) && !util::contains(word, " "); });
    if (urls.empty() && downloads && !arguments.empty() && starts_with_hole(arguments[0]) &&
        names_archive(arguments[0])) {
        findings.add_file(site, {arguments[0]});
    }
    if (urls.empty() || takes_only_text(callee)) {
        return;
    }
    const auto checksums = filtered(
        arguments, [&](const auto& word) { return is_checksum(word) && !may_be_commit(word, urls[0]); });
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

void Transfers::run(const Strings& words, const std::string& output, const Site& site, Scope& scope) {
    const auto& program = words[0];
    if (program == "cd" || program == "pushd" || program == "popd") {
        scope.set(k_folder, text_value(base_name(words.back())));
    } else if ((program == "mv" || program == "cp") && words.size() == 3) {
        save(words[2], source_of(words[1], scope), scope);
    } else if (program.ends_with("sum") && words.size() > 1) {
        scope.set(k_summed, source_of(words.back(), scope));
    } else if (program == "git") {
        if (!run_clone(words, site, scope)) {
            run_git(words, site, scope);
        }
    } else if (program == "wget" || program == "curl") {
        for (const auto& [url, saved_as] : program == "wget" ? read_wget(words) : read_curl(words)) {
            m_findings.add_file(site, {url});
            save(saved_as.empty() ? output : saved_as, text_value(url), scope);
        }
    } else {
        add_unknown_call(m_findings, site, program, tail(words, 1));
        for (const auto& word : words) {
            if (word.starts_with("git+") && util::has(words, "install")) {
                add_url_requirement(m_findings, site, word);
            }
        }
    }
}

void Transfers::add_clone(Clone clone, const std::string& folder, Scope& scope) {
    if (folder == ".") {
        scope.set(k_folder, text_value(base_name(".")));
    }
    scope.set(state_name("clone", base_name(folder)), text_value(std::to_string(m_clones.size())));
    clone.ways = m_findings.ways();
    m_clones.push_back(std::move(clone));
}

bool Transfers::run_clone(const Strings& words, const Site& site, Scope& scope) {
    const CommandLine arguments(words, 1, "bcCjou",
                                "branch depth config origin jobs filter reference shallow-since");
    auto operands = arguments.operands;
    if (operands.size() > 2 && operands[0] == "submodule" && operands[1] == "add") {
        operands.erase(operands.begin());
    } else if (operands.size() < 2 || operands[0] != "clone") {
        return false;
    }
    const auto plain = std::find_if(operands.begin() + 1, operands.end(),
                                    [](const auto& word) { return !starts_with_hole(word); });
    const bool is_url =
        plain != operands.end() && (util::contains(*plain, "://") || plain->starts_with("git@"));
    operands.erase(operands.begin(), is_url ? plain : operands.begin() + 1);

    const auto name = last_segment(operands[operands.size() > 1 ? 1 : 0]);
    std::string_view folder = name;
    util::consume_suffix(folder, ".git");
    const bool submodules = arguments.find({"recursive", "recurse-submodules"}).has_value();
    add_clone({site, operands[0], arguments.find({"b", "branch"}).value_or(""), submodules},
              std::string(folder), scope);
    return true;
}

void Transfers::run_git(Strings words, const Site& site, Scope& scope) {
    auto folder = scope.get(k_folder);
    if (words.size() > 3 && words[1] == "-C") {
        folder = text_value(base_name(words[2]));
        words.erase(words.begin() + 1, words.begin() + 3);
    }
    const auto operands = operands_of(words);
    if (operands.size() == 5 && operands[1] == "remote" && operands[2] == "add") {
        scope.set(state_name("remote", operands[3]), text_value(operands[4]));
        return;
    }
    if (operands.size() > 2 && (operands[1] == "fetch" || operands[1] == "pull")) {
        const auto remote = state_name("remote", operands[2]);
        const auto url = only_text(scope.get(remote)).value_or(operands[2]);
        if (util::contains(url, ":")) {
            const std::string ref(operands.size() == 4 ? util::cut(operands[3], ":").before : "");
            add_clone({site, url, ref}, only_text(folder).value_or("."), scope);
            scope.set(remote, text_value("")); // A later clone has remotes of its own.
            return;
        }
    }
    for (const auto& one :
         combine({folder}, [&](const auto& name) { return scope.get(state_name("clone", name[0].text)); })) {
        const auto number = util::parse_number(one.datum.text).value_or(m_clones.size());
        if (number >= m_clones.size()) {
            continue;
        }
        m_clones[number].submodules |= util::has(operands, "submodule");
        if (const auto ref = ref_wanted(words); !ref.empty()) {
            m_clones[number].later_refs.insert(ref);
        }
    }
}

void Transfers::check(const std::string& listing, const Site& site, const Scope& scope) {
    const auto words = util::words(util::replace_all(listing, "*", ""));
    for (std::size_t i = 0; words.size() % 2 == 0 && i < words.size(); i += 2) {
        add_pin(source_of(words[i + 1], scope), words[i], site, scope);
    }
}

void Transfers::note_result(const std::string& result, const Scope& inner, Scope& outer) {
    if (inner.own().contains(k_summed)) {
        outer.set(state_name("sum", result), inner.get(k_summed));
    }
}

void Transfers::compare(const std::string& result, const std::string& expected, const Site& site,
                        const Scope& scope) {
    if (is_checksum(expected)) {
        add_pin(scope.get(state_name("sum", result)), expected, site, scope);
    }
}

void Transfers::add_pin(const Value& urls, const std::string& digest, const Site& site, const Scope& scope) {
    for (const auto& url : scope.guarded(urls)) {
        if (is_known(url.datum.text)) {
            m_findings.add_file(site, {url.datum.text}, {{algorithm_of(digest), digest}});
        }
    }
}

void Transfers::finish() {
    for (const auto& clone : m_clones) {
        const auto reached = m_findings.assume(clone.ways);
        // A clone fails without the branch that it names, whatever is checked out afterwards.
        if (clone.later_refs.empty() || !clone.ref.empty()) {
            m_findings.add_repository(clone.site, clone.url, clone.ref, clone.submodules);
        }
        for (const auto& ref : clone.later_refs) {
            m_findings.add_repository(clone.site, clone.url, ref, clone.submodules);
        }
    }
}

} // namespace mirror::scan::shell
