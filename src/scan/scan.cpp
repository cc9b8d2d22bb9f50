#include "mirror/scan/scan.hpp"

#include "readers.hpp"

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

void read_declarations(Context& context, const Tree& tree) {
    std::set<std::string> folders;
    std::set<std::string> projects;
    for (const auto& path : tree.paths) {
        if (!context.findings.covers(path)) {
            continue;
        }
        folders.insert(folder_of(path));
        if (const auto name = last_segment(path); name == "pyproject.toml" || name == "setup.cfg") {
            projects.insert(folder_of(path));
        } else if (name == ".gitmodules" && !tree.has_submodules) {
            context.try_reading(path, [&] { read_gitmodules(context, path); });
        }
    }
    for (const auto& folder : projects) {
        read_python_project(context, folder);
    }
    for (const auto& folder : folders) {
        context.try_reading(folder, [&] {
            for (const auto& path : locks_in(context.sources, folder)) {
                context.findings.add_lock(path);
            }
        });
    }
}

} // namespace

bool is_source(std::string_view path) {
    return language_of(path) != Language::none;
}

Report scan_tree(const Tree& tree, const util::Strings& globs) {
    Sources sources(tree);
    Context context(sources, globs);
    std::map<Language, util::Strings> files;
    for (const auto& path : tree.paths) {
        auto language = language_of(path);
        if (language == Language::by_first_line && context.findings.covers(path)) {
            context.try_reading(
                path, [&] { language = is_shell_script(tree.read(path)) ? Language::shell : language; });
        }
        // A CMake file's variables come from the files above it, so those are always read.
        if (language == Language::cmake || context.findings.covers(path)) {
            files[language].push_back(path);
        }
    }
    for (const auto& path : tree.too_large) {
        if (is_source(path) && language_of(path) != Language::by_first_line) {
            context.add_too_large(path);
        }
    }
    read_cmake(context, files[Language::cmake]);
    read_python(context, files[Language::python]);
    read_shell(context, files[Language::shell]);
    read_requirements(context, files[Language::requirements]);
    read_declarations(context, tree);
    context.findings.apply_pairs();
    return context.findings.report();
}

} // namespace mirror::scan
