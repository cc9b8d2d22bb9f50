#pragma once

#include "builtins.hpp"
#include "names.hpp"
#include "scanning.hpp"
#include "scope.hpp"
#include "statement.hpp"

namespace mirror::scan::python {

/// Follows Python and Starlark without running them. modules.cpp has the files and imports, execute.cpp the
/// statements, and evaluate.cpp the expressions.
class Interpreter {
public:
    explicit Interpreter(Scanning& scanning) : m_scanning(scanning) {}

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
        /// False while following a call, where the definitions inside are of no further interest.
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
    void import_name(const Statement& statement, const Module* module, const Expression& renaming,
                     Frame& frame);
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
    /// What a function returns; empty if it is not followed.
    Value follow(const Value& target, const Arguments& arguments, const Site& site, const Scope& caller);
    Arguments evaluate_arguments(std::span<const Expression> expressions, Frame& frame);
    Condition test(const Expression& expression, Frame& frame);

    Scanning& m_scanning;
    std::map<std::string, Module> m_modules;
    /// By the name that a Datum gives.
    std::map<std::string, Function> m_functions;
    util::Strings m_open_modules;
    util::Strings m_open_functions;
};

/// What a module or a class has set, after any `inherited` items.
Value as_dict(const Scope& scope, std::vector<Item> inherited = {});

} // namespace mirror::scan::python
