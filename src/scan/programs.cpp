#include "readers.hpp"

// The programs that a build runs, and that may lead to further downloads.

namespace mirror::scan {
namespace {

/// Drops what only starts the real program, such as `env NAME=VALUE` and `cmake -E env`.
util::Strings without_launchers(const util::Strings& words) {
    const auto is_launcher = [](const std::string& word) {
        return util::has({"sudo", "env", "exec", "time", "command"}, word) || is_unset(word) ||
               (util::contains(word, "=") && util::is_word(util::cut(word, "=").before, "_"));
    };
    const auto start = words.begin() + (words.size() > 2 && words[1] == "-E" && words[2] == "env" ? 3 : 0);
    return {std::find_if_not(start, words.end(), is_launcher), words.end()};
}

/// The value of an option such as -S, joined to it or after it.
std::optional<std::string> value_of_flag(const util::Strings& words, std::string_view flag) {
    const auto word = std::ranges::find_if(words, [&](const auto& one) { return one.starts_with(flag); });
    if (word == words.end() || (*word == flag && word + 1 == words.end())) {
        return std::nullopt;
    }
    return *word == flag ? word[1] : word->substr(flag.size());
}

/// The CMakeLists.txt that a command line of CMake configures.
std::optional<std::string> find_project(Context& context, const Site& site, const util::Strings& words) {
    // CMake's own commands run in a known folder. A script may have changed to any.
    const bool is_script = !site.path.ends_with(".cmake") && !site.path.ends_with("CMakeLists.txt");
    const auto source = value_of_flag(words, "-S");
    for (const auto& word : source ? util::Strings{*source} : tail(words, 1)) {
        const auto path = word + "/CMakeLists.txt";
        if (word.starts_with('-') || word.empty()) {
            continue;
        }
        auto file = !is_script ? context.find(join_paths(context.build->disk.folders.back(), path))
                    : after_last_hole(word).find_first_not_of("./") != std::string::npos
                        ? find_source(context, path, site.path)
                        : std::nullopt;
        if (file && context.sources.has(*file)) {
            return file;
        }
    }
    // A script mostly configures its own project, from a folder that it has just made.
    for (auto folder = site.path; is_script && folder != Sources::root_of(site.path);) {
        folder = folder_of(folder);
        if (auto path = join_paths(folder, "CMakeLists.txt"); context.sources.has(path)) {
            return path;
        }
    }
    return std::nullopt;
}

void follow_cmake(Context& context, const Site& site, const util::Strings& words) {
    if (util::has(words, "--build") || util::has(words, "--install") || util::has(words, "--version") ||
        util::has(words, "-E")) {
        return;
    }
    const auto script = value_of_flag(words, "-P");
    const auto file = script ? find_source(context, *script, site.path) : find_project(context, site, words);
    const auto definitions = definitions_in(words);
    if (file) {
        run_cmake(context, *file, definitions);
    }
    // A dependency may be told to build a folder of the project as a part of itself.
    const auto maybe = context.findings.assume_maybe();
    for (const auto& definition : definitions) {
        const auto part = Disk::source_at(join_paths(definition.second, "CMakeLists.txt"));
        if (part && context.sources.has(*part) && util::contains(*part, "/") &&
            (!file || Sources::is_dependency(*file))) {
            run_cmake(context, *part, definitions);
        }
    }
}

void follow_extraction(Disk& disk, const util::Strings& words) {
    const auto& here = disk.folders.back();
    const auto folder =
        join_paths(here, value_of_flag(words, "-C").value_or(value_of_flag(words, "-d").value_or("")));
    for (const auto& word : words) {
        disk.extract(join_paths(here, word), folder);
    }
}

void follow_script(Context& context, const Site& site, const util::Strings& words) {
    const auto program = shown(last_segment(words[0]));
    const bool is_interpreter = mentions(program, {"python", "bash"}) || program == "sh";
    const auto script = std::find_if(words.begin() + (is_interpreter ? 1 : 0), words.end(),
                                     [](const auto& word) { return !word.starts_with('-'); });
    if (script == words.end() || (!script->ends_with(".py") && !script->ends_with(".sh"))) {
        return;
    }
    util::Strings line(script, words.end());
    line[0] = find_source(context, *script, site.path).value_or("");
    const auto key = (is_certain(context.findings.ways()) ? "surely " : "maybe ") +
                     (script->ends_with(".py") ? line[0] : util::join(line, " "));
    if (!line[0].empty() && context.build->started.insert(key).second) {
        const Nesting nesting(context.depth, site.line);
        script->ends_with(".py") ? run_python(context, line[0]) : run_shell(context, line);
    }
}

} // namespace

std::optional<std::string> find_source(Context& context, const std::string& written,
                                       const std::string& from) {
    const auto& sources = context.sources;
    const auto path = without_own_folder(written);
    if (path.empty() || !is_known(path)) {
        return std::nullopt;
    }
    for (const auto& folder : {Disk::path_of(folder_of(from)), context.build->disk.folders.back(),
                               Disk::path_of(Sources::root_of(from))}) {
        if (auto found = context.find(join_paths(folder, path)); found && sources.has(*found)) {
            return found;
        }
    }
    return path.starts_with('/') ? std::nullopt : sources.nearest(join_paths("", path), from);
}

Definitions definitions_in(const util::Strings& words) {
    Definitions definitions;
    for (std::size_t i = 0; i < words.size(); ++i) {
        std::string_view word = words[i];
        if (util::consume_prefix(word, "-D") || (i > 0 && words[i - 1] == "-D")) {
            if (const auto halves = util::cut(word, "="); halves.found) {
                definitions[std::string(util::cut(halves.before, ":").before)] = halves.after;
            }
        }
    }
    return definitions;
}

void follow_program(Context& context, const Site& site, const util::Strings& line) {
    const auto words = context.build != nullptr && !context.findings.ways().empty() ? without_launchers(line)
                                                                                    : util::Strings();
    if (words.empty()) {
        return;
    }
    const auto program = shown(last_segment(words[0]));
    const auto install = std::ranges::find(words, "install");
    if (install != words.end() && install != words.begin() && mentions(last_segment(install[-1]), {"pip"})) {
        add_pip_arguments(context, site, {install + 1, words.end()});
    } else if (program == "tar" || program == "unzip" ||
               (words.size() > 2 && words[1] == "-E" && words[2] == "tar")) {
        follow_extraction(context.build->disk, words);
    } else if (program == "cmake" || (starts_with_hole(words[0]) && mentions(program, {"cmake"}))) {
        follow_cmake(context, site, words);
    } else {
        follow_script(context, site, words);
    }
}

} // namespace mirror::scan
