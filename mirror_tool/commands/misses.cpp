#include "mirror/store/misses.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

class Misses : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add_flag("--clear", m_clear, "Forget them all");
        syntax.add_json_flag(m_json);
        syntax.add_examples({"mirror misses"});
    }

    int run(const Invocation& invocation) override {
        store::Store store(invocation.store_root());
        store::MissList list(store);
        if (m_clear) {
            list.clear();
        }
        util::json::array misses;
        std::vector<util::Strings> rows;
        for (const auto& miss : list.unanswered()) {
            misses.push_back(util::json::object{{"kind", miss.kind},
                                                {"url", miss.url},
                                                {"detail", miss.detail},
                                                {"count", miss.count},
                                                {"client", miss.client},
                                                {"last_seen", miss.last_seen}});
            rows.push_back(
                {miss.last_seen, miss.client, fmt::format("{}x", miss.count), miss.kind, miss.describe()});
        }
        if (m_json) {
            print_json({{"misses", misses}});
        } else {
            print_table(rows);
        }
        return k_exit_done;
    }

private:
    bool m_clear = false;
    bool m_json = false;
};

} // namespace

std::unique_ptr<Command> make_misses() {
    return std::make_unique<Misses>();
}

} // namespace mirror::tool
