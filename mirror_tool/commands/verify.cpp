#include "mirror/bundle/import.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/progress_display.hpp"
#include "mirror_tool/snapshot_report.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

class Verify : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("BUNDLE", "", m_bundle, "The bundle", Syntax::Presence::required);
        syntax.add_json_flag(m_json);
        syntax.add_examples({"mirror verify /media/usb/jittor-1.3.1.mirror"});
    }

    int run(const Invocation& /*invocation*/) override {
        bundle::Reader reader(m_bundle);
        ProgressDisplay progress;
        bundle::verify(reader, progress);
        const auto& snapshot = reader.index().snapshot;
        if (m_json) {
            print_json({{"bundle", m_bundle},
                        {"index_sha256", reader.digest()},
                        {"snapshot", overview_json(snapshot)}});
        } else {
            print_line(fmt::format("{} is whole: {}.", m_bundle, describe_contents(snapshot)));
        }
        return k_exit_done;
    }

private:
    std::string m_bundle;
    bool m_json = false;
};

} // namespace

std::unique_ptr<Command> make_verify() {
    return std::make_unique<Verify>();
}

} // namespace mirror::tool
