#include "interpreter.hpp"
#include "reader.hpp"

namespace mirror::scan::python {

void Interpreter::read(const std::string& path) {
    if (!m_modules.contains(path)) {
        m_scanning.attempt(path, [&] {
            if (const auto lines = tokenize(m_scanning.text_of(path));
                is_starlark(path) || mentions_url(lines)) {
                load(path, lines);
            }
        });
    }
}

Interpreter::Module& Interpreter::load(const std::string& path, const std::vector<Line>& lines) {
    auto& module = m_modules.emplace(path, Module{path}).first->second;
    const Opened opened(m_open_modules, path);
    m_scanning.attempt(path, [&] {
        module.statements = parse(lines);
        Frame frame = {module, module.scope, true};
        module.scope.enclose([&] { return run(module.statements, frame); });
        finish(frame);
    });
    return module;
}

/// `name` is a dotted name or a Bazel label.
const Interpreter::Module* Interpreter::find_module(const std::string& name, const std::string& from) {
    std::optional<std::string> path;
    if (name.ends_with(".bzl")) {
        const auto label = util::cut(name, "//");
        const auto relative =
            join_paths("", "./" + util::replace_all(label.found ? label.after : name, ":", "/"));
        path = label.found ? m_scanning.nearest(relative, from) : join_paths(folder_of(from), relative);
    } else {
        const auto dots = std::min(name.find_first_not_of('.'), name.size());
        auto stem = util::replace_all(name.substr(dots), ".", "/");
        for (std::size_t i = 0; i < dots; ++i) {
            stem = join_paths(i + 1 < dots ? ".." : folder_of(from), stem);
        }
        path = m_scanning.nearest(stem + ".py", from);
        path = path ? path : m_scanning.nearest(stem + "/__init__.py", from);
    }
    if (path && m_modules.contains(*path)) {
        return &m_modules.at(*path);
    }
    // Python's imports lead everywhere, and what names a download is never far.
    const std::size_t deepest = is_starlark(from) ? 10 : 3;
    const bool can_load = path && m_scanning.tree.paths.contains(*path) && m_open_modules.size() < deepest;
    return can_load ? &load(*path, tokenize(m_scanning.text_of(*path))) : nullptr;
}

void Interpreter::run_import(const Statement& statement, Frame& frame) {
    const auto* module = find_module(statement.name, frame.module.path);
    for (const auto& renaming : statement.expressions) {
        import_name(statement, module, renaming, frame);
    }
}

void Interpreter::import_name(const Statement& statement, const Module* module, const Expression& renaming,
                              Frame& frame) {
    const auto& original = renaming.parts[0].text;
    if (module != nullptr && original == "*") {
        for (const auto& [name, value] : Scope::Variables(module->scope.own())) {
            frame.scope.set(name, value);
        }
    } else if (module != nullptr && original.empty()) {
        frame.scope.set(renaming.text, as_dict(module->scope));
    } else if (module != nullptr && module->scope.has(original)) {
        frame.scope.set(renaming.text, module->scope.get(original));
    } else if (!is_starlark(frame.module.path)) { // The name may be a module of that package.
        const auto whole = statement.name + (statement.name.ends_with('.') ? "" : ".") + original;
        if (const auto* inner = find_module(whole, frame.module.path)) {
            frame.scope.set(renaming.text, as_dict(inner->scope));
        }
    }
}

} // namespace mirror::scan::python
