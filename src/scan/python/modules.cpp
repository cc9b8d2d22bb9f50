#include "interpreter.hpp"

namespace mirror::scan {
namespace python {
namespace {

struct ParsedModule {
    Statements statements;
    util::Strings globals;
};

} // namespace

void Interpreter::read(const std::string& path) {
    if (!m_modules.contains(path)) {
        m_context.try_reading(path, [&] {
            if (is_starlark(path) || last_segment(path) == "setup.py" ||
                mentions_url(tokenize(m_context.text_of(path)))) {
                load(path, hole("__name__"));
            }
        });
    }
}

void Interpreter::run_main(const std::string& path) {
    load(path, path.ends_with("__init__.py") ? "package" : "__main__");
}

Interpreter::Module& Interpreter::load(const std::string& path, const std::string& name) {
    auto& module = m_modules.emplace(path, Module{path}).first->second;
    const ScopedPush opened(m_open_modules, path);
    const auto run_module = [&] {
        const auto& parsed = m_context.sources.cached(path, [&] {
            const auto lines = tokenize(m_context.text_of(path));
            return ParsedModule{parse(lines), global_names(lines)};
        });
        module.globals = parsed.globals;
        if (m_context.build != nullptr) {
            module.scope.set("__name__", text_value(name));
            module.scope.set("__file__", text_value(Disk::path_of(path)));
        }
        Frame frame = {module, module.scope, true};
        module.scope.enclose([&] { return run(parsed.statements, frame); });
        finish(frame);
    };
    m_context.build != nullptr ? m_context.try_project(path, run_module)
                               : m_context.try_reading(path, run_module);
    return module;
}

std::optional<std::string> Interpreter::find_python_file(const std::string& name,
                                                         const std::string& from) const {
    const auto& sources = m_context.sources;
    const auto dots = std::min(name.find_first_not_of('.'), name.size());
    auto stem = util::replace_all(name.substr(dots), ".", "/");
    for (std::size_t i = 0; i < dots; ++i) {
        stem = join_paths(i + 1 < dots ? ".." : folder_of(from), stem);
    }
    for (const auto& ending : {stem + ".py", stem + "/__init__.py"}) {
        auto path = dots > 0 && sources.has(ending) ? ending : sources.nearest(ending, from);
        if (!path) {
            continue;
        }
        // A module of the same name inside a package or an example is not the one that a build imports.
        const auto base = path->substr(0, path->size() - ending.size());
        if (m_context.build == nullptr || dots > 0 || base == folder_of(m_open_modules.front()) + '/' ||
            (!sources.has(base + "__init__.py") && !is_auxiliary(base))) {
            return path;
        }
    }
    return std::nullopt;
}

/// `name` is a dotted name or a Bazel label.
const Interpreter::Module* Interpreter::find_module(const std::string& name, const Site& from,
                                                    const Scope& scope) {
    const auto reached = m_context.findings.assume(scope.ways());
    const auto path = name.ends_with(".bzl") ? find_label(name, from) : find_python_file(name, from.path);
    if (path && m_modules.contains(*path)) {
        return &m_modules.at(*path);
    }
    // Python's import chains are long, but the definition of a download is rarely far from its use.
    const std::size_t deepest = m_context.build != nullptr ? 32 : is_starlark(from.path) ? 10 : 3;
    const bool can_load = path && m_context.sources.has(*path) && m_open_modules.size() < deepest;
    return can_load ? &load(*path, name) : nullptr;
}

void Interpreter::run_import(const Statement& statement, Frame& frame) {
    const Site site = {frame.module.path, statement.line};
    const auto* module = find_module(statement.name, site, frame.scope);
    for (const auto& renaming : statement.expressions) {
        const auto& original = renaming.parts[0].text;
        if (module != nullptr && original == "*") {
            for (const auto& [name, value] : Scope::Variables(module->scope.own())) {
                if (!name.starts_with("__")) {
                    frame.scope.set(name, value);
                }
            }
        } else if (module != nullptr && original.empty()) {
            frame.scope.set(renaming.text, as_dict(module->scope));
        } else if (module != nullptr && module->scope.has(original)) {
            frame.scope.set(renaming.text, module->scope.get(original));
        } else if (!is_starlark(frame.module.path)) { // The name may be a module of that package.
            const auto whole = statement.name + (statement.name.ends_with('.') ? "" : ".") + original;
            if (const auto* inner = find_module(whole, site, frame.scope)) {
                frame.scope.set(renaming.text, as_dict(inner->scope));
            }
        }
    }
}

} // namespace python

bool is_starlark(std::string_view path) {
    const auto name = path.substr(path.rfind('/') + 1);
    return name.ends_with(".bzl") || name.starts_with("WORKSPACE") || name.ends_with("MODULE.bazel");
}

void run_python(Context& context, const std::string& path) {
    python::Interpreter(context).run_main(path);
}

void read_python(Context& context, const util::Strings& paths) {
    python::Interpreter interpreter(context);
    for (const auto& path : paths) {
        interpreter.read(path);
    }
}

} // namespace mirror::scan
