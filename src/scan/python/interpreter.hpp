#pragma once

#include "builtins.hpp"
#include "names.hpp"
#include "readers.hpp"
#include "syntax.hpp"

namespace mirror::scan::python {

/// Follows Python and Starlark without running them. reader.cpp handles modules and statements, and
/// evaluate.cpp handles expressions.
class Interpreter {
public:
    explicit Interpreter(Context& context) : m_context(context) {}

    /// Reads a file, unless it has been read or has nothing to do with URLs.
    void read(const std::string& path);

private:
    struct Module {
        std::string path;
        Statements statements{};
        Scope scope{};
    };

    struct Function {
        const Statement* statement;
        Module* module;
    };

    /// The body of a module, a class or a function, as it is being read.
    struct Frame {
        Module& module;
        Scope& scope;
        /// False while following a call. Definitions and named values are then not collected again.
        bool is_first_reading;
        Value returned{};
        NamedValues named{};
        /// Functions to read once the body is done, each with the class that it belongs to, if any.
        std::vector<std::pair<const Statement*, Value>> functions{};
    };

    Module& load(const std::string& path, const std::vector<Line>& lines);
    const Module* find_module(const std::string& name, const std::string& from);

    Flow run(const Statements& statements, Frame& frame);
    Flow run(const Statement& statement, Frame& frame);
    void run_import(const Statement& statement, Frame& frame);
    void run_class(const Statement& statement, Frame& frame);
    void finish(Frame& frame);
    Scope::Variables read_uncalled(const Statement& function, const Value& type,
                                   const Scope::Variables& attributes, Frame& outer);
    void assign(const Expression& target, const Value& value, Frame& frame);
    /// Runs `round` with `target` set to each element of `source`.
    Flow for_each(const Expression& target, const Value& source, Frame& frame, const Scope::Block& round);
    Value call(const Function& function, const Arguments& arguments, const Scope& caller);

    Value evaluate(const Expression& expression, Frame& frame);
    Value evaluate_container(const Expression& expression, Frame& frame);
    Value evaluate_comprehension(const Expression& expression, Frame& frame);
    Value evaluate_binary(const Expression& expression, Frame& frame);
    Value evaluate_call(const Expression& expression, Frame& frame);
    /// Calls `target` and returns its result; empty if the call is not followed.
    Value follow(const Value& target, const Arguments& arguments, const Site& site, const Scope& caller);
    Arguments evaluate_arguments(std::span<const Expression> expressions, Frame& frame);
    Condition test(const Expression& expression, Frame& frame);

    Context& m_context;
    std::map<std::string, Module> m_modules;
    /// By FILE:LINE, which is the text of a function's Datum.
    std::map<std::string, Function> m_functions;
    util::Strings m_open_modules;
    util::Strings m_open_functions;
};

// What counts as a download (downloads.cpp).

/// The URLs among the arguments, including those inside lists.
util::Strings urls_among(const Arguments& arguments);

/// Adds a call's URL if it comes with a checksum, or if the callee's name or keywords show a download.
void add_call(Context& context, const Site& site, std::string_view callee, Arguments arguments,
              bool is_starlark);

/// Adds a tuple or dict that holds one file's URL and one checksum, or that maps one to the other.
void add_record(Findings& findings, const Site& site, const Arguments& fields);

} // namespace mirror::scan::python
