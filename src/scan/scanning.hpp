#pragma once

#include "findings.hpp"
#include "mirror/util/error.hpp"
#include "scope.hpp"

namespace mirror::scan {

/// Source that cannot be followed, with the line at fault.
struct Unreadable : util::Error {
    Unreadable(const std::string& message, int at) : Error(message), line(at) {}
    int line;
};

constexpr std::string_view k_unclosed = "not read to its end: a quote or a bracket here is never closed";

/// One level of recursion. Sources are other people's, so they must not be able to exhaust the stack.
class Nesting : util::Immovable {
public:
    Nesting(int& depth, int line);
    ~Nesting() { --m_depth; }

private:
    int& m_depth;
};

/// Keeps a file or a function on the list of those being followed, so that none is entered from within
/// itself.
class Opened : util::Immovable {
public:
    Opened(util::Strings& open, std::string name) : m_open(open) { open.push_back(std::move(name)); }
    ~Opened() { m_open.pop_back(); }

private:
    util::Strings& m_open;
};

/// What the readers of one scan share.
class Scanning {
public:
    Scanning(const Tree& source, util::Strings globs);

    /// A file's text, however its editor saved it.
    std::string text_of(const std::string& path) const;

    /// Of the files whose paths end with these whole segments, the one nearest to `from`.
    std::optional<std::string> nearest(const std::string& ending, std::string_view from) const;

    /// Reads one file through `work`. If that fails, the scan reports it and goes on.
    void attempt(const std::string& path, const std::function<void()>& work);
    /// Counts one step of that work, and throws once there have been too many.
    void step(int line);
    /// Gives the commands to `run_one`, each as a step, until one of them leaves.
    template <typename Commands, typename Run>
    Flow run_in_turn(const Commands& commands, Run run_one) {
        for (const auto& command : commands) {
            const Nesting nesting(depth, command.line);
            step(command.line);
            if (const auto flow = run_one(command); flow != Flow::on) {
                return flow;
            }
        }
        return Flow::on;
    }

    const Tree& tree;
    Findings findings;
    int depth = 0;

private:
    std::multimap<std::string, std::string_view> m_paths_by_name;
    std::size_t m_steps = 0;
};

} // namespace mirror::scan
