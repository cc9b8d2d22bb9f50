#include "mirror/util/environment.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/manual/man_page.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/chrono.h>

namespace mirror::tool {
namespace {

/// Today, unless a reproducible build says otherwise.
std::string page_date() {
    const auto fixed = util::parse_number(util::Environment::current().get("SOURCE_DATE_EPOCH"));
    return fmt::format("{:%Y-%m-%d}",
                       fmt::gmtime(fixed ? static_cast<std::time_t>(*fixed) : std::time(nullptr)));
}

class Man : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add_examples({"mirror man | man -l -", "mirror man > ~/.local/share/man/man1/mirror.1"});
    }

    int run(const Invocation& /*invocation*/) override {
        print_bytes(man_page(Catalog(), page_date()));
        return k_exit_done;
    }
};

} // namespace

std::unique_ptr<Command> make_man() {
    return std::make_unique<Man>();
}

} // namespace mirror::tool
