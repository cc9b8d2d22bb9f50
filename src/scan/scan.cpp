#include "mirror/scan/scan.hpp"

#include "mirror/util/utf8.hpp"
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

} // namespace

Context::Context(const Tree& source, util::Strings globs) : tree(source), findings(std::move(globs)) {
    for (const auto& path : tree.paths) {
        m_paths_by_name.emplace(path.substr(path.rfind('/') + 1), path);
    }
}

std::optional<std::string> Context::nearest(const std::string& ending, std::string_view from) const {
    std::optional<std::string> best;
    std::ptrdiff_t most_shared = -1;
    for (auto [named, end] = m_paths_by_name.equal_range(ending.substr(ending.rfind('/') + 1)); named != end;
         ++named) {
        const auto path = named->second;
        const auto shared =
            std::mismatch(path.begin(), path.end(), from.begin(), from.end()).first - path.begin();
        const bool is_nearer = shared > most_shared || (shared == most_shared && path.size() < best->size());
        if (is_nearer && (path == ending || path.ends_with('/' + ending))) {
            best = path;
            most_shared = shared;
        }
    }
    return best;
}

std::string Context::text_of(const std::string& path) const {
    return util::decode_text(tree.read(path));
}

void Context::try_reading(const std::string& path, const std::function<void()>& work) {
    m_steps = depth == 0 ? 0 : m_steps;
    try {
        work();
    } catch (const util::Error& error) {
        const auto* located = dynamic_cast<const SourceError*>(&error);
        findings.add_problem({path, located != nullptr ? located->line : 1},
                             std::string("not read to its end: ") + error.what());
    }
}

void Context::step(int line) {
    constexpr std::size_t k_max_steps = 1'000'000;
    if (++m_steps > k_max_steps) {
        throw SourceError("it takes too many steps to follow", line);
    }
}

bool is_source(std::string_view path) {
    return language_of(path) != Language::none;
}

Report scan_tree(const Tree& tree, const util::Strings& globs) {
    Context context(tree, globs);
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
            context.findings.add_problem({path, 1},
                                         "not read: it is larger than " + util::human_size(k_largest_source));
        }
    }
    read_cmake(context, files[Language::cmake]);
    read_python(context, files[Language::python]);
    read_shell(context, files[Language::shell]);
    read_requirements(context, files[Language::requirements]);
    context.findings.apply_pairs();
    return context.findings.report();
}

} // namespace mirror::scan
