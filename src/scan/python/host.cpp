#include "interpreter.hpp"

namespace mirror::scan::python {
namespace {

/// os.environ.get(NAME, DEFAULT). A default build sets no variable of its own.
Value environment_value(Settings& settings, const std::string& name, const Arguments& arguments) {
    auto fallback = arguments.size() > 1 ? arguments[1].value : none_value();
    const auto text = only_text(fallback);
    if (const auto given = settings.variable(name); !is_unset(given)) {
        return text_value(as_switch(text.value_or("")) ? without_unset(given) : given);
    }
    if (const auto other = text == "" ? "1" : flipped(text.value_or(""))) {
        settings.note_option(name, *other);
    }
    return fallback;
}

} // namespace

std::optional<Value> ask_host(Settings& settings, const std::string& name, const Arguments& arguments,
                              const std::string& source_text) {
    if (name == "sys.platform" || name == "os.name") {
        const bool is_os = name == "os.name";
        return text_value(settings.is_windows() ? (is_os ? "nt" : "win32") : (is_os ? "posix" : "linux"));
    }
    if (name.ends_with("uname().machine") || name.ends_with("uname().sysname") ||
        name.ends_with("uname().system")) {
        return text_value(name.ends_with("machine") ? settings.machine() : settings.system());
    }
    if (name == "sys.executable") {
        return text_value("python");
    }
    if (name == source_text) { // The rest are calls.
        return std::nullopt;
    }
    if (name == "platform.system" || name == "platform.machine") {
        return text_value(name == "platform.system" ? settings.system() : settings.machine());
    }
    if (const auto variable = arguments.empty() ? std::nullopt : only_text(arguments[0].value);
        variable && (name.ends_with("getenv") || name.ends_with("environ.get"))) {
        return environment_value(settings, *variable, arguments);
    }
    if (util::has({"exists", "isfile", "isdir", "is_file", "is_dir", "access"},
                  name.substr(name.rfind('.') + 1))) {
        return choose(Condition::unlikely(source_text), number_value(1), number_value(0));
    }
    return std::nullopt;
}

} // namespace mirror::scan::python
