#include "mirror/pack/pack.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/model/manifest_loader.hpp"
#include "mirror/util/memory.hpp"
#include "mirror_tool/bundle_output.hpp"
#include "mirror_tool/options.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/progress_display.hpp"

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

void set_target(const std::string& file, pack::PackOptions& options) {
    options.target = ecosystems::Profile::read(file);
    auto& platforms = options.selection.platforms;
    if (!platforms.empty() && platforms != util::Strings{options.target.platform}) {
        throw usage_error(
            fmt::format("{} is for {}, and --platform names another", file, options.target.platform),
            "Leave out --platform.");
    }
    platforms = {options.target.platform};
}

class Pack : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details = "A pack that fails or is interrupted goes on from what it had downloaded.";
        syntax.add("TARGET", "", m_targets,
                   "A project's folder, a lock file, a manifest, a built-in name, a URL, or docker://IMAGE",
                   Syntax::Presence::required);
        syntax.complete_with(Argument::Completion::files);
        syntax.complete_with(builtin_names());
        m_output.declare(syntax);
        syntax.add(
            "--platform", "P", m_options.selection.platforms,
            fmt::format("Pack only for this platform: {}", util::join(model::known_platforms(), ", ")));
        syntax.complete_with(model::known_platforms());
        syntax.add("--target", "FILE", m_profile, "Pack for the machine that `mirror profile` described");
        syntax.add("--with", "GROUP", m_options.selection.groups,
                   "Also pack this group, or what this option of a build adds");
        syntax.add_flag("--shallow", m_options.shallow, "Leave out the history of repositories");
        syntax.add_flag("--scan=build", m_options.scan_build,
                        "Also pack what a build downloads, down through its dependencies");
        syntax.add_flag("--scan", m_options.scan, "Also pack what any file of the repositories downloads");
        syntax.add_flag("--keep-going", m_options.keep_going,
                        "Pack what can be had, and exit 3 if anything could not");
        syntax.add_flag("--no-store", m_no_store, "Keep nothing in the store, and work on the output's disk");
        syntax.add("--rewrite", "FROM=TO", m_rewrites, "Fetch URLs that start with FROM from TO instead");
        syntax.add_count("-j,--jobs", m_options.jobs,
                         "How many downloads to run at once [8, or 64 of packages]");
        syntax.examples = {"mirror pack . --target far.toml",
                           "mirror pack jittor-1.3.1 --platform linux-x86_64 --with cuda-11.2",
                           "mirror pack https://huggingface.co/OWNER/MODEL docker://python:3.12",
                           "mirror pack frame.toml -o /media/usb/frame.mirror",
                           "mirror pack https://github.com/OWNER/REPO@TAG --scan=build"};
    }

    int run(const Invocation& invocation) override {
        util::share_one_heap();
        if (m_options.scan && m_options.scan_build) {
            throw usage_error("--scan and --scan=build cannot go together", "Keep one of them.");
        }
        m_options.rewrites = parse_rewrites(m_rewrites);
        if (m_profile) {
            set_target(*m_profile, m_options);
        }
        auto manifest = model::load_manifest(m_targets, ecosystems::package_tables(),
                                             std::bind_front(&Pack::read_project, this));
        m_output.open(manifest.name, m_options.selection.platforms);

        const auto work = m_output.folder() /
                          fmt::format(".{}.packing", m_output.path_for(manifest.name).filename().string());
        const bool is_complete = m_no_store ? pack_without_store(work, std::move(manifest))
                                            : pack_into(invocation.store_root(), std::move(manifest));
        m_output.report(invocation.json ? BundleOutput::Report::json : BundleOutput::Report::text);
        return is_complete ? k_exit_done : k_exit_incomplete;
    }

private:
    std::optional<model::Manifest> read_project(const util::Path& target) {
        if (!m_options.scan_build || !fs::is_directory(target)) {
            return ecosystems::manifest_for_project(target);
        }
        m_options.folders.push_back(target);
        model::Manifest manifest;
        manifest.name = util::as_plain_name(fs::canonical(target).filename().string());
        return manifest;
    }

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
        auto snapshot = pack::make_snapshot(store, std::move(manifest), m_options, progress);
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

    util::Strings m_targets;
    BundleOutput m_output;
    std::optional<std::string> m_profile;
    util::Strings m_rewrites;
    pack::PackOptions m_options;
    bool m_no_store = false;
};

} // namespace

std::unique_ptr<Command> make_pack() {
    return std::make_unique<Pack>();
}

} // namespace mirror::tool
