#include "mirror/store/garbage.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

class Gc : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details = "It evicts nothing from the cache, and waits for any pack, import or export.";
        syntax.examples = {"mirror gc"};
    }

    int run(const Invocation& invocation) override {
        auto store = invocation.open_store();
        const auto collected = store::collect_garbage(
            store, [] { print_message("waiting for a pack, import or export to end"); });
        for (const auto& warning : collected.warnings) {
            print_warning(warning);
        }
        if (invocation.json) {
            print_json(
                {{"freed_bytes", collected.freed_bytes}, {"warnings", util::to_json(collected.warnings)}});
        } else {
            print_line(fmt::format("Freed {}.", util::human_size(collected.freed_bytes)));
        }
        return k_exit_done;
    }
};

} // namespace

std::unique_ptr<Command> make_gc() {
    return std::make_unique<Gc>();
}

} // namespace mirror::tool
