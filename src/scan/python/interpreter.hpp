#pragma once

#include "builtins.hpp"
#include "names.hpp"
#include "readers.hpp"
#include "syntax.hpp"

namespace mirror::scan::python {

/// Follows Python and Starlark without running them. modules.cpp handles imports, reader.cpp statements,
/// evaluate.cpp expressions, calls.cpp calls, and bazel.cpp and setup.cpp what is particular to those.
class Interpreter {
public:
    explicit Interpreter(Context& context) : m_context(context) {}

    /// Reads a file, unless it has been read or has nothing to do with URLs.
    void read(const std::string& path);
    /// Follows a file as a build runs or imports it.
    void run_main(const std::string& path);

private:
    struct Module {
        std::string path;
        Scope scope{};
        /// A function may give these other values at any time.
        util::Strings globals{};
    };

    struct Function {
        const Statement* statement;
        Module* module;
        /// For a lambda, the variables around it that it uses.
        Scope::Variables captured{};
        /// The first arguments, if functools.partial has given some.
        Arguments bound{};
    };

    /// The body of a module, a class or a function, as it is being read.
    struct Frame {
        Module& module;
        Scope& scope;
        /// False while following a call. Definitions and named values are then not collected again.
        bool is_first_reading;
        /// How many findings there were when it began, or when it last checked or unpacked a file.
        std::size_t first_unchecked = SIZE_MAX;
        Value returned{};
        NamedValues named{};
        /// Functions to read once the body is done, each with the class that it belongs to, if any.
        std::vector<std::pair<const Statement*, Value>> functions{};
    };

    /// A repository that a Bazel rule declares.
    struct Repository {
        Site site;
        std::optional<Download> download;
        bool is_certain;
    };

    Module& load(const std::string& path, const std::string& name);
    const Module* find_module(const std::string& name, const Site& from, const Scope& scope);
    std::optional<std::string> find_python_file(const std::string& name, const std::string& from) const;

    /// Warns if the label is in a repository that cannot be seen.
    std::optional<std::string> find_label(const std::string& label, const Site& from);
    /// Returns nothing for a call that is not one of Bazel's own.
    std::optional<Value> call_bazel(const std::string& callee, const Arguments& arguments, const Site& site,
                                    Frame& frame);
    /// Notes the repository that a call declares, given how many findings there were before it.
    void note_repository(const Arguments& arguments, const Site& site, std::size_t count_before);

    /// For the call of setup() in a setup.py.
    void add_setup(const Arguments& arguments, const Site& site, Frame& frame);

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
    /// Returns the result, and leaves in `self` what the function made of that.
    Value call(const Function& function, const Arguments& arguments, const Scope& caller, Value& self);
    /// Calls a class.
    Value construct(const Datum& type, const Arguments& arguments, const Site& site, const Scope& caller);
    /// For the functions whose meaning is built in. Returns nothing for any other call.
    std::optional<Value> call_known(const Expression& call, const Value& object, const Arguments& arguments,
                                    Frame& frame);
    /// For map, submit and partial, which take a function first. Returns nothing for any other call.
    std::optional<Value> call_with_function(std::string_view name, const Arguments& arguments,
                                            const Site& site, Frame& frame);
    Value define_lambda(const Expression& expression, Frame& frame);
    bool may_lead_to_download(const Statement& function, std::set<const Statement*>& seen);

    Value evaluate(const Expression& expression, Frame& frame);
    Value evaluate_attribute(const Expression& expression, Frame& frame);
    Value evaluate_container(const Expression& expression, Frame& frame);
    Value evaluate_comprehension(const Expression& expression, Frame& frame);
    Value evaluate_binary(const Expression& expression, Frame& frame);
    Value evaluate_call(const Expression& expression, Frame& frame);
    /// Calls `target` and returns its result; empty if the call is not followed.
    Value follow(const Value& target, const Arguments& arguments, const Site& site, const Scope& caller,
                 Value& self);
    Arguments evaluate_arguments(std::span<const Expression> expressions, Frame& frame);
    /// A test for inequality `is_check`, and may pin a download.
    Condition compare(const Expression& equality, bool is_check, Frame& frame);
    void note_check(const Value& left, const Value& right, Frame& frame);
    Condition test(const Expression& expression, Frame& frame);

    Context& m_context;
    std::map<std::string, Module> m_modules;
    /// By FILE:LINE, which is the text of a function's Datum.
    std::map<std::string, Function> m_functions;
    std::multimap<std::string, const Statement*> m_functions_by_name;
    std::map<const Expression*, Statement> m_lambdas;
    std::map<std::string, Repository> m_repositories;
    /// The repositories that a warning has named.
    std::set<std::string> m_unseen;
    util::Strings m_open_modules;
    util::Strings m_open_functions;
};

/// The variables of a module or a class, after any `inherited` items.
Value as_dict(const Scope& scope, std::vector<Item> inherited = {});
bool is_self(const Expression& parameter);
std::string without_stars(const std::string& name);
/// The argument with that keyword; null if there is none.
const Value* find_argument(const Arguments& arguments, std::string_view keyword);

/// What a call such as platform.machine() or an attribute such as sys.platform gives in a build (host.cpp).
std::optional<Value> ask_host(Settings& settings, const std::string& name, const Arguments& arguments,
                              const std::string& source_text);

/// Reads a data file of the tree, for open(), read_text(), json.load() and the like (files.cpp). Returns
/// nothing for any other call. `object` is that of a method.
std::optional<Value> read_file(Context& context, const Site& site, const std::string& name,
                               const Value& object, const Arguments& arguments);

// What counts as a download (downloads.cpp).

/// The URLs among the arguments, including those inside lists.
util::Strings urls_among(const Arguments& arguments);

/// True for the likes of `system` and `check_call`.
bool runs_program(std::string_view callee);

/// Adds a call's URL if it comes with a checksum, or if the callee's name or keywords show a download.
void add_call(Context& context, const Site& site, std::string_view callee, Arguments arguments,
              bool is_starlark);

/// Adds a tuple or dict that holds one file's URL and one checksum, or that maps one to the other.
void add_record(Findings& findings, const Site& site, const Arguments& fields);

} // namespace mirror::scan::python
