#include "mirror/pack/pack.hpp"
#include "mirror/util/memory.hpp"
#include "mirror_tool/bundle_output.hpp"
#include "mirror_tool/pack_input.hpp"
#include "mirror_tool/progress_display.hpp"
#include "mirror_tool/replacement.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

address::Rewrites parse_rewrites(const util::Strings& rules) {
    address::Rewrites rewrites;
    for (const auto& rule : rules) {
        const auto sides = util::cut(rule, "=");
        if (!address::Rewrites::is_prefix(sides.before) || !address::Rewrites::is_prefix(sides.after)) {
            throw usage_error("--rewrite takes FROM=TO, each the start of a URL",
                              "Write it as --rewrite https://old.example/=https://new.example/");
        }
        rewrites.add(sides.before, sides.after);
    }
    return rewrites;
}

class Pack : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details = "A pack that fails or is interrupted goes on from what it had downloaded.";
        m_input.declare_targets(syntax);
        m_output.declare(syntax);
        m_input.declare_selection(syntax);
        syntax.add_flag("--no-store", m_no_store, "Keep nothing in the store, and work on the output's disk");
        syntax.add("--rewrite", "FROM=TO", m_rewrites, "Fetch URLs that start with FROM from TO instead");
        syntax.examples = {"mirror pack . --target far.toml",
                           "mirror pack jittor-1.3.1 --platform linux-x86_64 --with cuda-11.2",
                           "mirror pack https://huggingface.co/OWNER/MODEL docker://python:3.12",
                           "mirror pack frame.toml -o /media/usb/frame.mirror",
                           "mirror pack https://github.com/OWNER/REPO@TAG --scan=build"};
    }

    int run(const Invocation& invocation) override {
        util::share_one_heap();
        m_input.apply_flags();
        m_options.rewrites = parse_rewrites(m_rewrites);
        auto manifest = m_input.load();
        m_output.open(manifest.name, m_options.selection.platforms);

        const auto work = m_output.folder() /
                          fmt::format(".{}.packing", m_output.path_for(manifest.name).filename().string());
        m_report_stream =
            report_stream(invocation.json || util::is_standard_output(m_output.path_for(manifest.name)));
        const bool is_complete = m_no_store ? pack_without_store(work, std::move(manifest))
                                            : pack_into(invocation.store_root(), std::move(manifest));
        m_output.report(invocation.json ? BundleOutput::Report::json : BundleOutput::Report::text);
        return is_complete ? k_exit_done : k_exit_incomplete;
    }

private:
    /// Returns false if anything was left out that is not optional.
    bool pack_into(const util::Path& root, model::Manifest manifest) {
        store::Store store(root, warn_of);
        std::optional<util::InterruptMessage> resume_hint(
            std::in_place, "mirror: the same command will go on from what was downloaded\n");
        ProgressDisplay progress;
        m_options.require_space = [&](std::uint64_t needed, std::uint64_t total) {
            check_space(store, needed, total, progress);
        };
        // The snapshot may be replaced or removed before its bundle is written, so block gc until then.
        const auto gc_lock = store.hold_content();
        auto replaced = m_no_store ? std::nullopt : store::find_replaced(store, manifest.name);
        auto snapshot = pack::make_snapshot(store, std::move(manifest), m_options, progress);
        report_replacement(std::exchange(replaced, {}), snapshot, m_report_stream);
        util::release_free_memory();
        const bool is_complete = std::ranges::all_of(snapshot.omissions, &model::Omission::optional);
        if (m_no_store) {
            resume_hint.emplace("mirror: what had gone into the bundle will have to be downloaded again\n");
            m_output.consume_store();
            m_output.write(store, std::move(snapshot), store.content, progress);
        } else {
            m_output.write_stored(store, std::move(snapshot), progress);
        }
        return is_complete;
    }

    /// Uses a store of its own in `work`, which outlasts a failure for the next attempt to go on from.
    bool pack_without_store(const util::Path& work, model::Manifest manifest) {
        fs::create_directories(work);
        const auto only_pack =
            util::FileLock::try_acquire(work / "pack.lock", util::FileLock::Mode::exclusive);
        if (!only_pack) {
            throw util::Error(fmt::format("another pack is using {}", work.string()),
                              "Wait for it, or give -o another name.");
        }
        try {
            const bool is_complete = pack_into(work, std::move(manifest));
            fs::remove_all(work);
            return is_complete;
        } catch (const util::Error& error) {
            constexpr std::uint64_t k_worth_keeping = 1ULL << 20U;
            if (util::size_on_disk(work) < k_worth_keeping) {
                fs::remove_all(work);
                throw;
            }
            throw util::Error(
                error.what(),
                fmt::format(
                    "{} The same command will go on from what is in {}; to give up, delete that folder.",
                    error.remedy(), work.string()),
                error.kind());
        }
    }

    void check_space(const store::Store& store, std::uint64_t needed, std::uint64_t total,
                     util::Progress& progress) const {
        util::require_space(
            store.root(), needed, "what is to be downloaded",
            m_no_store ? "Free some space there, or choose another disk with -o."
                       : "Free some space there (`mirror gc` may help), choose another disk with --store, "
                         "or use only the output's disk with --no-store.");
        // Only a warning, since compression may make it fit.
        const bool shares_disk = util::File::open(store.root()).status().st_dev ==
                                 util::File::open(m_output.folder()).status().st_dev;
        try {
            if (!m_no_store && total > 0 && m_output.is_whole_file()) {
                util::require_space(
                    m_output.folder(), total + (shares_disk ? needed : 0), "unless it compresses, the pack",
                    shares_disk ? "--no-store needs about half as much." : "Choose another disk with -o.");
            }
        } catch (const util::Error& error) {
            progress.warn(util::describe(error));
        }
    }

    PackInput m_input;
    pack::PackOptions& m_options = m_input.options;
    BundleOutput m_output;
    Stream m_report_stream = Stream::output;
    util::Strings m_rewrites;
    bool m_no_store = false;
};

} // namespace

std::unique_ptr<Command> make_pack() {
    return std::make_unique<Pack>();
}

} // namespace mirror::tool
