#include "configure.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::scan {
namespace cmake {
namespace {

/// What CMake and the toolchain set. Its other variables are unknown.
Definitions platform_variables(const Settings& settings) {
    Definitions variables = {{"CMAKE_COMMAND", "cmake"}, {"CMAKE_SIZEOF_VOID_P", "8"}};
    for (const auto& name : util::words(
             "WIN32 MSVC UNIX LINUX APPLE ANDROID IOS EMSCRIPTEN MINGW MSYS CYGWIN BSD XCODE WINCE "
             "WINDOWS_STORE "
             "CMAKE_HOST_WIN32 CMAKE_HOST_UNIX CMAKE_HOST_LINUX CMAKE_HOST_APPLE CMAKE_CROSSCOMPILING "
             "CMAKE_TOOLCHAIN_FILE CMAKE_OSX_ARCHITECTURES CMAKE_OSX_SYSROOT CMAKE_VS_PLATFORM_NAME "
             "CMAKE_GENERATOR_PLATFORM CMAKE_MODULE_PATH CMAKE_PROJECT_NAME CMAKE_POLICY_DEFAULT_CMP0077")) {
        variables[name] = "";
    }
    for (const auto& name :
         util::words(settings.is_windows() ? "WIN32 MSVC CMAKE_HOST_WIN32"
                                           : "UNIX LINUX CMAKE_HOST_UNIX CMAKE_HOST_LINUX")) {
        variables[name] = "1";
    }
    variables["CMAKE_SYSTEM_NAME"] = variables["CMAKE_HOST_SYSTEM_NAME"] = settings.system();
    variables["CMAKE_SYSTEM_PROCESSOR"] = variables["CMAKE_HOST_SYSTEM_PROCESSOR"] = settings.machine();
    variables["CMAKE_VS_PLATFORM_NAME"] = settings.is_windows() ? "x64" : "";
    return variables;
}

void run_uname(const Command& command, Scope& scope) {
    follow_assignment(command, scope);
    const auto words = all_words(expand_all(command.arguments, scope));
    const auto flag = word_after(words, "uname");
    if (const auto output = word_after(words, "OUTPUT_VARIABLE"); output && (flag == "-m" || flag == "-s")) {
        scope.set(*output,
                  text_value(flag == "-m" ? scope.settings()->machine() : scope.settings()->system()));
    }
}

void start_project(const Command& command, Scope& scope) {
    follow_assignment(command, scope);
    const auto name = only_text(expand(command.arguments[0], scope)).value_or("");
    const bool is_top = folder_in(scope, "CMAKE_CURRENT_SOURCE_DIR") == folder_in(scope, "CMAKE_SOURCE_DIR");
    for (const auto& prefix : {std::string("PROJECT"), Scope::k_global + name}) {
        scope.set(prefix + "_SOURCE_DIR", scope.get("CMAKE_CURRENT_SOURCE_DIR"));
        scope.set(prefix + "_BINARY_DIR", scope.get("CMAKE_CURRENT_BINARY_DIR"));
        scope.set(prefix + "_IS_TOP_LEVEL", text_value(is_top ? "ON" : "OFF"));
    }
    if (is_top) {
        scope.set("CMAKE_PROJECT_NAME", scope.get("PROJECT_NAME"));
    }
}

} // namespace

std::string folder_in(const Scope& scope, std::string_view variable) {
    return only_text(scope.get(variable)).value_or(std::string(Disk::k_build));
}

void Configuration::run_top(const std::string& path, const Definitions& definitions) {
    auto& settings = m_build.settings;
    settings.leave_unknown("CMAKE");
    Scope scope(&settings);
    for (const auto& [name, value] : platform_variables(settings)) {
        scope.set(name, text_value(definitions.contains(name) ? definitions.at(name) : value));
    }
    scope.set("*CMAKE_BUILD_TYPE", text_value(unset_hole("CMAKE_BUILD_TYPE")));
    for (const auto* given : {&settings.chosen, &definitions}) {
        for (const auto& [name, value] : *given) {
            scope.set(Scope::k_global + name, text_value(value));
        }
    }
    const auto binary_folder = fmt::format("{}/{}", Disk::k_build, m_build.started.size());
    for (const std::string prefix : {"CMAKE", "CMAKE_CURRENT"}) {
        scope.set(prefix + "_SOURCE_DIR", absolute(folder_of(path)));
        scope.set(prefix + "_BINARY_DIR", text_value(binary_folder));
    }
    const ScopedPush in_folder(m_build.disk.folders, binary_folder);
    m_context.try_project(path, [&] {
        run_folder(path, scope);
        const auto maybe = m_context.findings.assume_maybe();
        for (const auto& [name, target] : m_custom_targets) {
            for (const auto& way : m_needed_targets.contains(name) ? target.ways : std::vector<Words>()) {
                add_call(m_context, target.site, "add_custom_target", way.words, false);
            }
        }
    });
    m_context.all_steps += scope.text_read() / k_bytes_per_step;
}

std::optional<Flow> Configuration::run_own(const Command& command, Frame& frame) {
    auto& scope = frame.scope;
    const auto& name = command.name;
    const Site site = {frame.path, command.line};
    if (name == "include_guard") {
        const auto guard =
            command.has("GLOBAL") ? state_name("included", frame.path) : "included " + frame.path;
        const auto is_new = lacks(scope, guard);
        scope.set(guard, text_value("included"));
        return scope.branch(!is_new, [] { return Flow::exit_body; });
    }
    if (command.arguments.empty()) {
        return std::nullopt;
    }
    if (run_option_command(command, scope)) {
        return Flow::normal;
    }
    if (name == "execute_process" && command.has("uname") && command.has("OUTPUT_VARIABLE")) {
        run_uname(command, scope);
    } else if (name == "project") {
        start_project(command, scope);
    } else if (name == "cmake_language" && command.has("DEFER")) {
        defer(command, scope);
    } else if (name == "configure_file") {
        copy_template(command, site, scope);
    } else if (name == "find_package") {
        find_package(command, site, scope);
    } else if (name == "externalproject_add") {
        add_external_project(command, site, scope);
    } else if (util::has({"add_library", "add_executable", "add_custom_target", "add_dependencies"}, name)) {
        note_target(command, frame);
    } else if (name != "add_test" && !run_fetch_content(command, site, scope)) {
        return std::nullopt;
    }
    return Flow::normal;
}

Condition Configuration::ask(const std::string& keyword, const std::string& operand, Scope& scope) {
    if (keyword == "POLICY" || keyword == "IS_ABSOLUTE") {
        return is_known(operand) ? Condition::constant(keyword == "POLICY" || operand.starts_with('/'))
                                 : Condition::opaque(operand);
    }
    if (keyword == "TARGET" && m_targets.contains(operand)) {
        return m_targets.at(operand) ? Condition::constant(true) : Condition::opaque(keyword + operand);
    }
    if (keyword == "TARGET" && is_known(operand)) { // A package on the machine may have imported it.
        return util::contains(operand, "::") || m_has_unopened ? Condition::unlikely(keyword + operand)
                                                               : Condition::constant(false);
    }
    if (keyword == "COMMAND") {
        return m_definitions.contains(util::to_lower(operand)) ? Condition::constant(true)
                                                               : Condition::unlikely(keyword + operand);
    }
    if (keyword != "EXISTS" && keyword != "IS_DIRECTORY") {
        return Condition::opaque(keyword + operand);
    }
    if (without_unset(operand).empty()) {
        return Condition::constant(false);
    }
    const auto path = join_paths(folder_in(scope, "CMAKE_CURRENT_SOURCE_DIR"), operand);
    const auto places = m_build.disk.places_of(path);
    if (!places.empty() && places[0].second.empty()) { // The download may have been made on another way.
        return !Condition::unlikely("not " + path);
    }
    return is_known(path) && m_context.find(path) ? Condition::constant(true)
                                                  : Condition::unlikely(keyword + path);
}

void Configuration::run_include(const std::string& written, const Site& site, Scope& scope) {
    if (written == "CTest") {
        declare_option({"option",
                        site.line,
                        {{Argument::Form::quoted, "BUILD_TESTING"}, {}, {Argument::Form::quoted, "ON"}}},
                       scope);
    }
    if (!written.starts_with('/') && !written.ends_with(".cmake") && is_known(written)) {
        run_module(written, site, scope);
    }
    if (const auto file = locate(written, folder_in(scope, "CMAKE_CURRENT_SOURCE_DIR"), site.path)) {
        run_file(*file, scope);
    } else if (const auto guess =
                   starts_with_hole(written)
                       ? m_context.sources.nearest(std::string(util::cut(written, "/").after), site.path)
                       : std::nullopt) {
        scope.under({Assumption::that("it includes " + *guess)}, [&] { run_file(*guess, scope); });
    }
}

void Configuration::run_module(const std::string& name, const Site& site, Scope& scope) {
    const auto files = combine({scope.get("CMAKE_MODULE_PATH")}, [&](const auto& list) {
        for (const auto& folder : elements_of(list[0].text)) {
            const auto file =
                is_known(folder)
                    ? locate(name + ".cmake",
                             join_paths(folder_in(scope, "CMAKE_CURRENT_SOURCE_DIR"), folder), site.path)
                    : std::nullopt;
            if (file) {
                return text_value(*file);
            }
        }
        return text_value(is_known(without_unset(list[0].text))
                              ? ""
                              : m_context.sources.nearest(name + ".cmake", site.path).value_or(""));
    });
    for_each_text(files, scope, [&](const std::string& file) {
        if (m_context.sources.has(file)) {
            run_file(file, scope);
        }
    });
}

void Configuration::run_subdirectory(const std::string& written, const Site& site, Scope& scope) {
    const auto folder = starts_with_hole(written)
                            ? written
                            : join_paths(folder_in(scope, "CMAKE_CURRENT_SOURCE_DIR"), written);
    const bool is_likely = is_certain(scope.ways());
    if (!enter(folder, site, scope) && is_likely && !m_has_unopened) {
        m_context.findings.add_problem(site, fmt::format("cannot find the folder {}; {}",
                                                         shown(last_segment(written)), k_record_instead));
    }
}

bool Configuration::enter(const std::string& folder, const Site& site, Scope& scope,
                          const Definitions& options) {
    const auto file = locate(folder + "/CMakeLists.txt", {}, site.path);
    if (!file) {
        const auto places = m_build.disk.places_of(folder);
        m_has_unopened |= !places.empty() && places[0].first->download &&
                          !m_context.open(*places[0].first->download, places[0].first->site);
        return false;
    }
    Scope inner(&scope, scope);
    inner.set("CMAKE_CURRENT_SOURCE_DIR", absolute(folder_of(*file)));
    inner.set("CMAKE_CURRENT_BINARY_DIR",
              text_value(join_paths(folder_in(scope, "CMAKE_CURRENT_BINARY_DIR"), last_segment(folder))));
    for (const auto& [name, value] : options) {
        inner.set(name, text_value(value));
    }
    // A dependency may use the very functions that are adding it.
    auto open_before = std::exchange(
        m_open, filtered(m_open, [](const auto& one) { return one.ends_with("CMakeLists.txt"); }));
    if (Sources::root_of(*file) ==
        Sources::root_of(Disk::source_at(folder_in(scope, "CMAKE_CURRENT_SOURCE_DIR")).value_or(""))) {
        m_context.try_reading(*file, [&] { run_folder(*file, inner); });
    } else {
        inner.count_text_afresh();
        m_context.try_project(*file, [&] { run_folder(*file, inner); });
        m_context.all_steps += inner.text_read() / k_bytes_per_step;
    }
    m_open = std::move(open_before);
    scope.take_from(inner);
    return true;
}

void Configuration::run_folder(const std::string& path, Scope& scope) {
    const ScopedPush deferred(m_deferred, {folder_in(scope, "CMAKE_CURRENT_SOURCE_DIR"), {}});
    run_file(path, scope);
    Frame frame = {path, scope};
    run_made(std::exchange(m_deferred.back().calls, {}), frame);
}

/// cmake_language(DEFER).
void Configuration::defer(const Command& command, const Scope& scope) {
    const auto words = all_words(expand_all(command.arguments, scope));
    const auto folder = word_after(words, "DIRECTORY").value_or(folder_in(scope, "CMAKE_CURRENT_SOURCE_DIR"));
    const auto deferred = std::ranges::find(m_deferred, folder, &Deferred::folder);
    const auto call = std::ranges::find_if(command.arguments, [](const auto& one) { return one.is("CALL"); });
    if (command.arguments.end() - call > 1 && deferred != m_deferred.end()) {
        deferred->calls.push_back({util::to_lower(word_after(words, "CALL").value_or("")),
                                   command.line,
                                   {call + 2, command.arguments.end()}});
    }
}

void Configuration::note_target(const Command& command, Frame& frame) {
    auto& scope = frame.scope;
    const auto name = only_text(expand(command.arguments[0], scope)).value_or("");
    if (command.name == "add_dependencies") {
        const auto words = all_words(expand_all(tail(command.arguments, 1), scope));
        m_needed_targets.insert(words.begin(), words.end());
        return;
    }
    m_targets[name] |= is_certain(scope.ways());
    if (command.name == "add_custom_target" && command.has("ALL")) {
        run_call(command, {frame.path, command.line}, scope);
    } else if (command.name == "add_custom_target") {
        m_custom_targets.emplace(
            name, CustomTarget{{frame.path, command.line}, expand_all(command.arguments, scope)});
    }
}

void Configuration::copy_template(const Command& command, const Site& site, Scope& scope) {
    for (const auto& way : expand_all(command.arguments, scope)) {
        const auto& words = way.words;
        if (words.size() < 2 || (!words[1].ends_with("CMakeLists.txt") && !words[1].ends_with(".cmake"))) {
            continue;
        }
        const auto file = locate(words[0], folder_in(scope, "CMAKE_CURRENT_SOURCE_DIR"), site.path);
        if (file && words[1].ends_with(".cmake")) {
            m_build.disk.put(join_paths(folder_in(scope, "CMAKE_CURRENT_BINARY_DIR"), words[1]),
                             {Disk::Place::Kind::copy, *file});
        } else if (file) { // A project that is made to be run at once, mostly to download something.
            scope.under(way.guard, [&] {
                Scope inner(&scope, scope);
                auto own_targets = std::exchange(m_targets, {});
                m_context.try_reading(*file, [&] { run_file(*file, inner); });
                m_targets = std::move(own_targets);
            });
        }
    }
}

void Configuration::find_package(const Command& command, const Site& site, Scope& scope) {
    for_each_text(expand(command.arguments[0], scope), scope, [&](const std::string& name) {
        const auto is_redirected = [&](const Declaration& one) {
            return util::equal_ignoring_case(one.words[0], name) &&
                   util::has(one.words, "OVERRIDE_FIND_PACKAGE");
        };
        if (std::ranges::any_of(m_declarations, is_redirected)) {
            populate(name, true, scope);
        } else if (!command.has("CONFIG") && !command.has("NO_MODULE")) {
            run_module("Find" + name, site, scope);
        }
        m_build.settings.leave_unknown(name);
    });
}

} // namespace cmake

void run_cmake(Context& context, const std::string& path, const Definitions& definitions) {
    util::Strings key = {path, is_certain(context.findings.ways()) ? "surely" : "maybe"};
    for (const auto& [name, value] : definitions) {
        key.insert(key.end(), {name, value});
    }
    if (context.build->started.insert(util::join(key, "\n")).second) {
        const Nesting nesting(context.depth, 1);
        cmake::Configuration(context).run_top(path, definitions);
    }
}

} // namespace mirror::scan
