#include "reader.hpp"

#include "interpreter.hpp"

namespace mirror::scan {

bool is_starlark(std::string_view path) {
    const auto name = path.substr(path.rfind('/') + 1);
    return name.ends_with(".bzl") || name.starts_with("WORKSPACE") || name.ends_with("MODULE.bazel");
}

void read_python(Scanning& scanning, const util::Strings& paths) {
    python::Interpreter interpreter(scanning);
    for (const auto& path : paths) {
        interpreter.read(path);
    }
}

} // namespace mirror::scan
