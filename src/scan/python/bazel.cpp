#include "interpreter.hpp"

#include <fmt/core.h>

// Bazel's repositories: which of them can be seen, and which only Bazel itself can resolve.

namespace mirror::scan::python {
namespace {

std::string text_argument(const Arguments& arguments, std::string_view keyword) {
    const auto* value = find_argument(arguments, keyword);
    return value != nullptr ? only_text(*value).value_or("") : "";
}

/// A label of a requirements file, in a text or in a dict's values; empty if there is none.
std::string requirements_label(const Value& value) {
    for (const auto& one : value) {
        if (const auto& text = one.datum.text;
            util::contains(text, "requirements") && text.ends_with(".txt")) {
            return shown(text);
        }
        if (one.datum.kind == Datum::Kind::dict && !one.datum.items->empty()) {
            return requirements_label(one.datum.items->front().value);
        }
    }
    return {};
}

} // namespace

std::optional<std::string> Interpreter::find_label(const std::string& label, const Site& from) {
    const auto halves = util::cut(label, "//");
    const auto relative =
        join_paths("", "./" + util::replace_all(halves.found ? halves.after : label, ":", "/"));
    if (!halves.found) {
        return join_paths(folder_of(from.path), relative);
    }
    const std::string name(
        halves.before.substr(std::min(halves.before.find_first_not_of('@'), halves.before.size())));
    const auto declared = m_repositories.find(name);
    const bool is_fetched = declared != m_repositories.end() && declared->second.download;
    if (is_fetched && m_context.build != nullptr) {
        const auto& repository = declared->second;
        m_context.findings.add_again(repository.site, *repository.download);
        const auto root = m_context.open(*repository.download, repository.site);
        if (const auto path = join_paths(root.value_or(""), relative); root && m_context.sources.has(path)) {
            return path;
        }
    }
    // A project may name itself, or a repository in one of its folders.
    auto path = is_fetched && m_context.build != nullptr ? std::nullopt
                                                         : m_context.sources.nearest(relative, from.path);
    if ((!path || is_fetched) && !name.empty() && name != "bazel_tools" && m_unseen.insert(name).second) {
        m_context.findings.add_problem(
            from, fmt::format("{} is in another repository, and is not read; {}", label, k_record_instead));
    }
    return path;
}

std::optional<Value> Interpreter::call_bazel(const std::string& callee, const Arguments& arguments,
                                             const Site& site, Frame& frame) {
    const auto name = text_argument(arguments, "name");
    if (callee == "bazel_dep") {
        const auto version = text_argument(arguments, "version");
        m_context.findings.add_problem(site,
                                       fmt::format("Bazel resolves the module {}{}{} by itself; {}", name,
                                                   version.empty() ? "" : " ", version, k_record_instead));
        m_unseen.insert({name, text_argument(arguments, "repo_name")});
        return none_value();
    }
    if (callee == "use_extension" && arguments.size() > 1) {
        const auto* module = find_module(only_text(arguments[0].value).value_or(".bzl"), site, frame.scope);
        if (Value self; module != nullptr && m_context.build != nullptr) {
            follow(module->scope.get(only_text(arguments[1].value).value_or("")), {}, site, frame.scope,
                   self);
        }
        return hole_value(callee);
    }
    if (m_context.build == nullptr) {
        return std::nullopt;
    }
    if (callee == "repository_rule" || callee == "module_extension") {
        const auto* implementation = find_argument(arguments, "implementation");
        return implementation != nullptr ? *implementation
               : arguments.empty()       ? none_value()
                                         : arguments[0].value;
    }
    for (const auto& argument : arguments) {
        if (const auto label = requirements_label(argument.value);
            !label.empty() && m_unseen.insert(label).second) {
            m_context.findings.add_problem(
                site, fmt::format("Bazel picks the Python packages that it needs from {}; {}", label,
                                  k_record_instead));
        }
    }
    // A workspace declares the toolchains of every platform, and Bazel fetches those that it needs.
    const auto urls = urls_among(arguments);
    if (!name.empty() && !urls.empty() &&
        m_context.build->settings.is_for_another_platform(last_segment(urls[0]))) {
        return none_value();
    }
    const auto declared = m_repositories.find(name);
    return declared != m_repositories.end() && declared->second.is_certain ? std::optional(none_value())
                                                                           : std::nullopt;
}

void Interpreter::note_repository(const Arguments& arguments, const Site& site, std::size_t count_before) {
    const auto name = text_argument(arguments, "name") + text_argument(arguments, "module_name");
    if (const auto added =
            name.empty() ? std::vector<Download>() : m_context.findings.added_since(count_before);
        added.size() == 1 || (!added.empty() && find_argument(arguments, "urls") != nullptr)) {
        m_repositories.try_emplace(
            name, Repository{m_context.findings.reported_site(site), added.back(), added.size() == 1});
    }
}

} // namespace mirror::scan::python
