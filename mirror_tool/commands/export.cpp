#include "mirror/bundle/export.hpp"
#include "mirror/cache/freeze.hpp"
#include "mirror/util/atomic_file.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/progress_display.hpp"
#include "mirror_tool/snapshot_report.hpp"

namespace mirror::tool {
namespace {

class Export : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("NAME", "", m_name, "The snapshot");
        syntax.add_flag("--cache", m_cache,
                        "Export what a caching daemon has fetched instead, as a snapshot named after FILE");
        syntax.add("-o,--output", "FILE", m_output, "Where to write the bundle [NAME.mirror]");
        syntax.add_json_flag(m_json);
        syntax.add_examples({"mirror export jittor-1.3.1 -o /media/usb/jittor-1.3.1.mirror",
                             "mirror export --cache -o warm.mirror"});
    }

    int run(const Invocation& invocation) override {
        if (m_cache == !m_name.empty()) {
            throw util::Error("export takes either a snapshot's NAME or --cache", "`mirror list` shows both.",
                              util::Error::Kind::usage);
        }
        store::Store store(invocation.store_root());
        ProgressDisplay progress;
        std::optional<cache::Frozen> frozen;
        const auto snapshot =
            m_cache ? frozen.emplace(store, name_for_cache(), progress).snapshot() : store.index.get(m_name);
        const auto path = bundle_path(m_output, snapshot.name);
        util::AtomicFile output(path);
        const auto size = bundle::export_snapshot(
            store.layout, snapshot, frozen ? frozen->content() : bundle::Content::in(store.layout),
            output.file().sink(), progress);
        output.commit();
        report_bundle(snapshot, path, size, m_json);
        return k_exit_done;
    }

private:
    /// Not always the same, because importing a name again replaces that snapshot.
    std::string name_for_cache() const {
        const auto path = bundle_path(m_output, "cache-" + util::timestamp().substr(0, 10));
        return util::as_plain_name(util::is_standard_output(path) ? "cache-" + util::timestamp()
                                                                  : path.stem().string());
    }

    std::string m_name;
    bool m_cache = false;
    std::string m_output;
    bool m_json = false;
};

} // namespace

std::unique_ptr<Command> make_export() {
    return std::make_unique<Export>();
}

} // namespace mirror::tool
