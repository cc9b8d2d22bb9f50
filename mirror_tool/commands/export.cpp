#include "mirror/bundle/export.hpp"
#include "mirror/util/atomic_file.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/progress_display.hpp"
#include "mirror_tool/snapshot_report.hpp"

namespace mirror::tool {
namespace {

class Export : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("NAME", "", m_name, "The snapshot", Syntax::Presence::required);
        syntax.add("-o,--output", "FILE", m_output, "Where to write the bundle [NAME.mirror]");
        syntax.add_json_flag(m_json);
        syntax.add_examples({"mirror export jittor-1.3.1 -o /media/usb/jittor-1.3.1.mirror"});
    }

    int run(const Invocation& invocation) override {
        store::Store store(invocation.store_root());
        const auto snapshot = store.index.get(m_name);
        const auto path = bundle_path(m_output, snapshot.name);
        util::AtomicFile output(path);
        ProgressDisplay progress;
        const auto size = bundle::export_snapshot(store, snapshot, output.file().sink(), progress);
        output.commit();
        report_bundle(snapshot, path, size, m_json);
        return k_exit_done;
    }

private:
    std::string m_name;
    std::string m_output;
    bool m_json = false;
};

} // namespace

std::unique_ptr<Command> make_export() {
    return std::make_unique<Export>();
}

} // namespace mirror::tool
