#include "transfers.hpp"

#include "requirements.hpp"

namespace mirror::scan::shell {
namespace {

using util::Strings;

constexpr std::string_view k_folder = " folder";
constexpr std::string_view k_summed = " summed";

std::string variable(std::string_view kind, const std::string& name) {
    return ' ' + std::string(kind) + ' ' + name;
}

std::string base_name(const std::string& path) {
    return last_segment(join_paths("", path));
}

/// A file is also known by its name alone, since the script may change folder before it checks it.
void save(const std::string& path, const Value& url, Scope& scope) {
    scope.set(variable("path", join_paths("", path)), url);
    scope.set(variable("file", base_name(path)), url);
}

Value source_of(const std::string& path, const Scope& scope) {
    const auto whole = variable("path", join_paths("", path));
    return scope.get(util::contains(join_paths("", path), "/") && scope.has(whole)
                         ? whole
                         : variable("file", base_name(path)));
}

Strings operands_of(Strings words) {
    for (auto word = words.begin(); word != words.end();) {
        const bool takes_value = util::has({"--depth", "-b", "-B", "-c"}, *word) && word + 1 != words.end();
        word = word->starts_with('-') ? words.erase(word, word + (takes_value ? 2 : 1)) : word + 1;
    }
    return words;
}

/// The ref that a git command asks its clone for; empty if there is none.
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

void Transfers::run(const Strings& words, const std::string& output, const Site& site, Scope& scope) {
    const auto& program = words[0];
    if (program == "cd" || program == "pushd" || program == "popd") {
        scope.set(k_folder, text_value(base_name(words.back())));
    } else if ((program == "mv" || program == "cp") && words.size() == 3) {
        save(words[2], source_of(words[1], scope), scope);
    } else if (program.ends_with("sum") && words.size() > 1) {
        scope.set(k_summed, source_of(words.back(), scope));
    } else if (const auto clone = clone_in(words)) {
        add_clone(site, *clone, scope);
    } else if (program == "git") {
        run_git(words, site, scope);
    } else if (program == "wget" || program == "curl") {
        for (const auto& [url, saved_as] : downloads_in(words)) {
            m_findings.add_file(site, {url});
            save(saved_as.empty() ? output : saved_as, text_value(url), scope);
        }
    } else {
        add_unknown_call(m_findings, site, program, {words.begin() + 1, words.end()});
        for (const auto& word : words) {
            if (word.starts_with("git+") && util::has(words, "install")) {
                add_url_requirement(m_findings, site, word);
            }
        }
    }
}

void Transfers::add_clone(const Site& site, const Clone& clone, Scope& scope) {
    if (clone.folder == ".") {
        scope.set(k_folder, text_value(base_name(".")));
    }
    scope.set(variable("clone", base_name(clone.folder)), text_value(std::to_string(m_clones.size())));
    m_clones.push_back({site, clone});
}

void Transfers::run_git(Strings words, const Site& site, Scope& scope) {
    auto folder = scope.get(k_folder);
    if (words.size() > 3 && words[1] == "-C") {
        folder = text_value(base_name(words[2]));
        words.erase(words.begin() + 1, words.begin() + 3);
    }
    const auto operands = operands_of(words);
    if (operands.size() == 5 && operands[1] == "remote" && operands[2] == "add") {
        scope.set(variable("remote", operands[3]), text_value(operands[4]));
        return;
    }
    if (operands.size() > 2 && (operands[1] == "fetch" || operands[1] == "pull")) {
        const auto remote = variable("remote", operands[2]);
        const auto url = only_text(scope.get(remote)).value_or(operands[2]);
        if (util::contains(url, ":")) {
            const std::string ref(operands.size() == 4 ? util::cut(operands[3], ":").before : "");
            add_clone(site, {url, ref, only_text(folder).value_or(".")}, scope);
            scope.set(remote, text_value("")); // A later clone has remotes of its own.
            return;
        }
    }
    for (const auto& one :
         combine({folder}, [&](const auto& name) { return scope.get(variable("clone", name[0].text)); })) {
        const auto number = util::parse_number(one.datum.text).value_or(m_clones.size());
        if (number >= m_clones.size()) {
            continue;
        }
        m_clones[number].clone.submodules |= util::has(operands, "submodule");
        if (const auto ref = ref_wanted(words); !ref.empty()) {
            m_clones[number].refs.insert(ref);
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
        outer.set(variable("sum", result), inner.get(k_summed));
    }
}

void Transfers::compare(const std::string& result, const std::string& expected, const Site& site,
                        const Scope& scope) {
    if (is_checksum(expected)) {
        add_pin(scope.get(variable("sum", result)), expected, site, scope);
    }
}

void Transfers::add_pin(const Value& urls, const std::string& digest, const Site& site, const Scope& scope) {
    for (const auto& url : scope.leaving_with(urls)) {
        if (is_known(url.datum.text)) {
            m_findings.add_file(site, {url.datum.text}, {{algorithm_of(digest), digest}});
        }
    }
}

void Transfers::finish() {
    for (auto& [site, clone, refs] : m_clones) {
        // A clone fails without the branch that it names, whatever is checked out afterwards.
        if (refs.empty() || !clone.ref.empty()) {
            m_findings.add_repository(site, clone.url, clone.ref, clone.submodules);
        }
        for (const auto& ref : refs) {
            m_findings.add_repository(site, clone.url, ref, clone.submodules);
        }
    }
}

} // namespace mirror::scan::shell
