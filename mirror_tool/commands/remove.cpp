#include "mirror/store/store.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

class Remove : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("NAME", "", m_names, "The snapshots", Syntax::Presence::required);
        syntax.add_examples({"mirror remove jittor-1.3.1 && mirror gc"});
    }

    int run(const Invocation& invocation) override {
        store::Store store(invocation.store_root());
        store.index.transact([&] {
            for (const auto& name : m_names) {
                store.index.require(name);
            }
            for (const auto& name : m_names) {
                store.index.remove(name);
            }
            return true;
        });
        print_line(fmt::format("Removed {}. `mirror gc` frees the space.", util::join(m_names, ", ")));
        return k_exit_done;
    }

private:
    util::Strings m_names;
};

} // namespace

std::unique_ptr<Command> make_remove() {
    return std::make_unique<Remove>();
}

} // namespace mirror::tool
