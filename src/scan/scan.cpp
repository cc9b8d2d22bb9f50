#include "mirror/scan/scan.hpp"

#include "cmake/reader.hpp"
#include "python/reader.hpp"
#include "requirements.hpp"
#include "shell/reader.hpp"

namespace mirror::scan {
namespace {

enum class Language { none, cmake, python, shell, requirements, by_first_line };

Language language_of(std::string_view path) {
    const util::Path file(path);
    const std::string name = file.filename();
    const auto extension = file.extension();
    if (name == "CMakeLists.txt" || extension == ".cmake" || name == "CMakeLists.txt.in" ||
        name.ends_with(".cmake.in")) {
        return Language::cmake;
    }
    if (extension == ".py" || is_starlark(path)) {
        return Language::python;
    }
    if (extension == ".sh" || extension == ".bash" || name.ends_with(".sh.in")) {
        return Language::shell;
    }
    if (extension == ".txt" &&
        (util::contains(name, "requirements") || file.parent_path().filename() == "requirements")) {
        return Language::requirements;
    }
    return extension.empty() ? Language::by_first_line : Language::none;
}

bool is_shell_script(std::string_view text) {
    const auto words = util::words(util::replace_all(util::cut(text, "\n").before, "/", " "));
    return text.starts_with("#!") && (util::has(words, "sh") || util::has(words, "bash"));
}

} // namespace

bool is_source(std::string_view path) {
    return language_of(path) != Language::none;
}

Report scan_tree(const Tree& tree, const util::Strings& globs) {
    Scanning scanning(tree, globs);
    std::map<Language, util::Strings> files;
    for (const auto& path : tree.paths) {
        auto language = language_of(path);
        if (language == Language::by_first_line && scanning.findings.covers(path)) {
            scanning.attempt(
                path, [&] { language = is_shell_script(tree.read(path)) ? Language::shell : language; });
        }
        // A CMake file's variables come from the files above it, so those are always read.
        if (language == Language::cmake || scanning.findings.covers(path)) {
            files[language].push_back(path);
        }
    }
    for (const auto& path : tree.too_large) {
        if (is_source(path) && language_of(path) != Language::by_first_line) {
            scanning.findings.add_problem({path, 1}, "not read: it is larger than " +
                                                         util::human_size(k_largest_source));
        }
    }
    read_cmake(scanning, files[Language::cmake]);
    read_python(scanning, files[Language::python]);
    read_shell(scanning, files[Language::shell]);
    read_requirements(scanning, files[Language::requirements]);
    scanning.findings.settle_pairs();
    return scanning.findings.report();
}

} // namespace mirror::scan
