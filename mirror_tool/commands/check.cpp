#include "mirror/store/check.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

util::json::object to_json(const store::CheckReport& report) {
    util::json::array damage;
    for (const auto& item : report.damage) {
        damage.push_back(
            util::json::object{{"url", item.url}, {"snapshot", item.snapshot}, {"problem", item.problem}});
    }
    return {{"ok", report.damage.empty()},
            {"snapshots", report.snapshots},
            {"files", report.files},
            {"repositories", report.repositories},
            {"damage", damage},
            {"leftover_bytes", report.leftover_bytes}};
}

void print_report(const store::CheckReport& report) {
    for (const auto& item : report.damage) {
        print_line(fmt::format("Damaged: {} (in {}): {}", item.url, item.snapshot, item.problem));
    }
    print_line(fmt::format("Checked {} with {} and {}{}{}.", util::count_of(report.snapshots, "snapshot"),
                           util::count_of(report.files, "file"),
                           util::count_of(report.repositories, "repository", "repositories"),
                           report.cache.bytes > 0 ? ", and the cache" : "",
                           report.damage.empty() ? ": all sound" : ""));
    if (report.leftover_bytes > 0) {
        print_line(fmt::format("Harmless leftovers take {}; `mirror gc` frees them.",
                               util::human_size(report.leftover_bytes)));
    }
}

class Check : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add_flag("--deep", m_deep, "Read every byte, not only sizes and histories");
        syntax.add_json_flag(m_json);
        syntax.add_examples({"mirror check --deep"});
    }

    int run(const Invocation& invocation) override {
        store::Store store(invocation.store_root());
        const auto report = store::check(store, m_deep ? store::Depth::deep : store::Depth::shallow);
        if (m_json) {
            print_json(to_json(report));
        } else {
            print_report(report);
        }
        if (!report.damage.empty()) {
            throw util::Error(
                fmt::format("the store is damaged in {}", util::count_of(report.damage.size(), "place")),
                "Import those snapshots' bundles again, or pack them again, to mend it. For the cache, "
                "`mirror remove URL`.");
        }
        return k_exit_done;
    }

private:
    bool m_deep = false;
    bool m_json = false;
};

} // namespace

std::unique_ptr<Command> make_check() {
    return std::make_unique<Check>();
}

} // namespace mirror::tool
