#pragma once

#include "disk.hpp"
#include "findings.hpp"
#include "mirror/util/error.hpp"
#include "scope.hpp"
#include "settings.hpp"

// The reader of each language, and what all the readers share.

namespace mirror::scan {

/// A position in a text, with its line number. All the tokenizers use it.
class Cursor {
public:
    explicit Cursor(std::string_view text, int line = 1) : m_rest(text), m_line(line) {}

    bool at_end() const { return m_rest.empty(); }
    /// Returns '\0' past the end.
    char peek(std::size_t ahead = 0) const { return ahead < m_rest.size() ? m_rest[ahead] : '\0'; }
    bool sees_any(std::string_view characters) const {
        return !at_end() && characters.find(peek()) != std::string_view::npos;
    }
    std::string_view rest() const { return m_rest; }
    int line() const { return m_line; }

    std::string_view take(std::size_t count = 1) {
        const auto taken = m_rest.substr(0, count);
        m_line += static_cast<int>(std::ranges::count(taken, '\n'));
        m_rest.remove_prefix(taken.size());
        return taken;
    }

    /// Takes `text` if it comes next.
    bool skip(std::string_view text) { return m_rest.starts_with(text) && take(text.size()) == text; }
    std::string_view take_any(std::string_view characters) {
        return take(m_rest.find_first_not_of(characters));
    }
    /// Takes the text before `ending`, or all the rest if there is none.
    std::string_view take_until(std::string_view ending) { return take(m_rest.find(ending)); }

    /// Letters, digits and any of `also`.
    std::string_view take_word(std::string_view also = "_") {
        std::size_t length = 0;
        while (length < m_rest.size() && util::is_word(m_rest.substr(length, 1), also)) {
            ++length;
        }
        return take(length);
    }

private:
    std::string_view m_rest;
    int m_line;
};

/// Source code that cannot be followed, with the line at fault.
struct SourceError : util::Error {
    SourceError(const std::string& message, int at) : Error(message), line(at) {}
    int line;
};

constexpr std::string_view k_record_instead = "`mirror record` catches what it downloads";
constexpr std::string_view k_unclosed = "not read to its end: a quote or a bracket here is never closed";

/// Counts one level of recursion, so that untrusted source code cannot overflow the stack.
class Nesting : util::Immovable {
public:
    static constexpr int k_max_depth = 200;

    Nesting(int& depth, int line) : m_depth(depth) {
        if (depth >= k_max_depth) {
            throw SourceError("it is nested too deeply", line);
        }
        ++depth;
    }
    ~Nesting() { --m_depth; }

private:
    int& m_depth;
};

constexpr std::size_t k_bytes_per_step = 128;

/// One build that is being followed.
struct Build {
    Settings settings;
    Disk disk;
    /// It is followed only to see what an option adds, so nothing is fetched for it.
    bool is_trial = false;
    /// The scripts and projects that have been run, so that none is run twice alike.
    std::set<std::string> started{};
};

/// What the readers of one scan share.
class Context {
public:
    /// Without a `followed` build, the whole tree is read.
    Context(Sources& files, util::Strings globs, Build* followed = nullptr)
        : sources(files), findings(files, std::move(globs), followed != nullptr), build(followed) {}

    Settings* settings() const { return build != nullptr ? &build->settings : nullptr; }
    std::string text_of(const std::string& path) const { return sources.text_of(path); }
    /// As Disk::find. It warns of a dependency that cannot be opened.
    std::optional<std::string> find(const std::string& absolute_path);
    /// The root of a dependency's tree. If it cannot be opened, it warns and returns nothing.
    std::optional<std::string> open(const Download& download, const Site& site);

    void add_too_large(const std::string& path);

    /// Runs `work`, which reads the file. An error is reported as a problem, and the scan goes on.
    void try_reading(const std::string& path, const std::function<void()>& work);
    /// The same for another project, which has a limit of its own on steps.
    void try_project(const std::string& path, const std::function<void()>& work);
    /// Counts steps of that work, and throws once there have been too many.
    void step(int line, std::size_t count = 1);
    /// The same, for going through that much text.
    void step_through(int line, std::size_t bytes) { step(line, bytes / k_bytes_per_step); }
    /// Runs the commands in order, one step each, until one of them jumps.
    template <typename Commands, typename Run>
    Flow run_sequence(const Commands& commands, const std::string& path, Run run_one) {
        for (const auto& command : commands) {
            const Nesting nesting(depth, command.line);
            step(command.line);
            if (build != nullptr) {
                build->settings.line = command.line;
                build->settings.is_in_dependency = Sources::is_dependency(path);
            }
            if (const auto flow = run_one(command); flow != Flow::normal) {
                return flow;
            }
        }
        return Flow::normal;
    }

    Sources& sources;
    Findings findings;
    Build* build;
    int depth = 0;
    std::size_t all_steps = 0;

private:
    std::size_t m_steps = 0;
};

/// Follows CMake from the topmost CMakeLists.txt down, and then each file that was not reached that way.
void read_cmake(Context& context, util::Strings paths);

/// Follows CMake through a project's CMakeLists.txt, or through a script, with these -D definitions.
void run_cmake(Context& context, const std::string& path, const Definitions& definitions = {});

/// True for a path in a folder of examples, tests, documents or CI scripts.
bool is_auxiliary(std::string_view path);

/// True for the files in which Bazel declares its downloads.
bool is_starlark(std::string_view path);

/// Reads Python and Starlark, which is a dialect of it.
void read_python(Context& context, const util::Strings& paths);

/// Follows a script or a Bazel workspace as it is run, or a package's __init__.py as it is imported.
void run_python(Context& context, const std::string& path);

/// Reads sh and bash scripts for wget, curl and git clone, and for the checksums and checkouts that follow
/// them.
void read_shell(Context& context, const util::Strings& paths);

/// Follows a script as it is run. `words` are its path and its arguments.
void run_shell(Context& context, const util::Strings& words);

/// Reads a command line that code in another language runs.
void read_command_line(Context& context, const Site& site, const util::Strings& words);

/// The file that a command in `from` means by this path, in a build.
std::optional<std::string> find_source(Context& context, const std::string& written, const std::string& from);
/// The -D definitions among a command's words.
Definitions definitions_in(const util::Strings& words);
/// In a build, follows a command that runs a script, CMake or `pip install`.
void follow_program(Context& context, const Site& site, const util::Strings& line);

/// Adds what the pyproject.toml and setup.cfg in `folder` declare.
void read_python_project(Context& context, const std::string& folder);
/// If scikit-build-core builds that project, the CMakeLists.txt that it runs, and with what.
std::optional<std::pair<std::string, Definitions>> cmake_of_python_project(const Sources& sources,
                                                                           const std::string& folder);
/// The lock files in one of the project's own folders.
util::Strings locks_in(const Sources& sources, const std::string& folder);
/// Adds the submodules that a .gitmodules names and the tree lacks.
void read_gitmodules(Context& context, const std::string& path);

/// Adds requirements that are given as pip takes them. A `group` is for an extra.
void add_requirements(Context& context, const Site& site, const util::Strings& requirements,
                      const std::string& group = {});
/// Adds what `pip install` takes from these arguments.
void add_pip_arguments(Context& context, const Site& site, const util::Strings& arguments);
/// Reads pip's requirements files. Each becomes one entry, with the files that it includes.
void read_requirements(Context& context, const util::Strings& paths);

/// Adds a requirement that is a URL, or "NAME @ URL", with any markers after it.
void add_url_requirement(Findings& findings, const Site& site, std::string_view line);

} // namespace mirror::scan
