#include "mirror/model/manifest.hpp"
#include "mirror/serve/cache/cache_snapshot.hpp"
#include "mirror/store/bucket/cache.hpp"
#include "mirror/store/bucket/snapshots.hpp"
#include "mirror/util/folder.hpp"
#include "mirror_tool/bucket_option.hpp"
#include "mirror_tool/bundle_output.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/progress_display.hpp"

namespace mirror::tool {
namespace {

class Export : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("NAME", "", m_name, "The snapshot");
        syntax.complete_with(Argument::Completion::snapshots);
        syntax.add_flag("--cache", m_cache,
                        "Export what a caching daemon has fetched instead, as a snapshot named after FILE");
        m_output.declare(syntax);
        syntax.add("--platform", "P", m_platforms,
                   "Whose program --with-tool takes [what it was packed for]");
        syntax.complete_with(model::known_platforms());
        m_bucket.declare(syntax);
        syntax.examples = {"mirror export jittor-1.3.1 -o /media/usb/jittor-1.3.1.mirror",
                           "mirror export jittor-1.3.1 --with-tool --platform linux-aarch64",
                           "mirror export --cache -o warm.mirror"};
    }

    int run(const Invocation& invocation) override {
        if (m_cache == !m_name.empty()) {
            throw usage_error("export takes either a snapshot's NAME or --cache",
                              "`mirror list` shows both.");
        }
        if (!m_platforms.empty() && !m_output.takes_programs()) {
            throw usage_error("export's --platform only chooses the program for --with-tool",
                              "Add --with-tool. To choose the content, give --platform to `mirror pack`.");
        }
        Location location(invocation, m_bucket);
        if (m_cache) {
            export_cache(location);
        } else {
            auto& store = location.synced_store();
            const auto gc_lock = store.hold_content();
            auto snapshot = location.snapshot(m_name);
            m_output.open(m_name, m_platforms.empty() ? snapshot.platforms : m_platforms);
            if (location.replica) {
                bucket::read_small_files(*location.replica, snapshot, bucket::SmallFiles::keep,
                                         m_output.files_left_out());
            }
            ProgressDisplay progress;
            m_output.write(store, std::move(snapshot), store.content, progress);
        }
        m_output.report(invocation.json ? BundleOutput::Report::json : BundleOutput::Report::text);
        return k_exit_done;
    }

private:
    void export_cache(Location& location) {
        const auto name = name_for_cache();
        m_output.open(name, m_platforms);
        ProgressDisplay progress;
        const auto write = [&](store::Store& store) {
            cache::CacheSnapshot cached(store, name, progress);
            m_output.write(store, cached.snapshot(), cached, progress);
        };
        if (!location.replica) {
            write(location.home);
            return;
        }
        // Daemons may evict from the bucket's cache at any time, so it is copied first.
        const store::Scratch scratch(location.home.layout);
        store::Store copy(scratch.path() / "cache", warn_of);
        bucket::pull_cache(*location.replica, copy, progress);
        write(copy);
    }

    /// The name varies, because importing a bundle replaces any snapshot of the same name.
    std::string name_for_cache() const {
        const auto path = m_output.path_for("cache-" + util::timestamp().substr(0, 10));
        return util::as_plain_name(util::is_standard_output(path) ? "cache-" + util::timestamp()
                                                                  : path.stem().string());
    }

    std::string m_name;
    bool m_cache = false;
    BucketOption m_bucket;
    BundleOutput m_output;
    util::Strings m_platforms;
};

} // namespace

std::unique_ptr<Command> make_export() {
    return std::make_unique<Export>();
}

} // namespace mirror::tool
