#include "file_getter.hpp"
#include "repository_getter.hpp"

#include <fmt/core.h>

#include <array>
#include <span>

namespace mirror::pack {
namespace {

using Format = address::ForgeArchive::Format;

/// The top folders that the archive may have had, likeliest first. The forge may spell the repository's name
/// differently from the URL.
util::Strings folders_for(const address::ForgeArchive& archive, const std::string& origin,
                          const std::string& commit) {
    if (!archive.folder.empty()) {
        return {archive.folder};
    }
    std::string_view ref = archive.ref;
    util::consume_prefix(ref, git::k_tag_prefix);
    util::consume_prefix(ref, git::k_branch_prefix);
    const auto whole = util::replace_all(util::replace_all(ref, "/", "-"), "+", "-");
    const bool has_v = whole.size() > 1 && (whole[0] == 'v' || whole[0] == 'V') && util::is_digit(whole[1]);
    const auto name = archive.repository.name();

    util::Strings folders;
    for (const auto& project :
         {name, address::RepositoryUrl::parse(origin).value().name(), util::to_lower(name)}) {
        for (const auto& version :
             {whole.substr(has_v ? 1 : 0), whole, commit.starts_with(whole) ? commit : whole}) {
            util::add_once(folders, fmt::format("{}-{}", project, version));
        }
    }
    return folders;
}

void run_into(const util::Command& command, const util::File& input, const util::Path& output) {
    constexpr std::size_t k_longest_reason = 1024;
    const auto errors = util::File::in_memory();
    if (util::Process(command, input, util::File::create(output), errors).wait() != 0) {
        throw util::Error(fmt::format("{} failed: {}", util::Path(command.arguments[0]).filename().string(),
                                      util::trim(errors.read_at(0, k_longest_reason))));
    }
}

void make_tar_gz(const git::Repository& repository, const std::string& commit, const std::string& folder,
                 const util::Path& file) {
    // Git's own gzip gives other bytes than GNU's, which the forges used.
    const auto gzip = util::Environment::current().find_program("gzip");
    if (!gzip) {
        throw util::Error("gzip is not on PATH", "Install GNU gzip.");
    }
    const util::TempFolder scratch(file.parent_path());
    const auto tar = scratch.path() / "archive.tar";
    run_into(repository.command({"archive", "--format=tar", "--prefix=" + folder + '/', commit}),
             util::File::in_memory(), tar);
    run_into({{*gzip, "-cn"}, {}}, util::File::open(tar), file);
}

void make_zip(const git::Repository& repository, const std::string& commit, const std::string& folder,
              const char* zone, const util::Path& file) {
    auto command = repository.command({"archive", "--format=zip", "--prefix=" + folder + '/', commit});
    command.environment.set("TZ", zone);
    run_into(command, util::File::in_memory(), file);
}

/// A zip holds local times. The rules are spelled out, so that they need no time zone database.
constexpr std::array k_zones = {"PST8PDT,M3.2.0,M11.1.0", "UTC0", "CST-8"};

} // namespace

void rebuild_archive(Context& context, const address::ForgeArchive& archive, const model::FileEntry& wanted,
                     const util::Path& file, model::Provenance& provenance) {
    model::GitEntry entry;
    entry.refs = {archive.ref};
    // Use a separate workspace, since the pack may be fetching the same repository at the same time.
    const util::TempFolder workspaces(context.scratch());
    RepositoryGetter getter(context, archive.repository, {.shallow = true, .anonymous = wanted.anonymous},
                            workspaces.path());
    const auto commits = getter.get_entry(entry);
    provenance.origin = fmt::format("git+{}@{}", getter.record().origin, archive.ref);
    provenance.credentials = getter.record().credentials;

    for (const auto& commit : commits) { // A name may be both a tag and a branch.
        for (const auto& folder : folders_for(archive, getter.record().origin, commit)) {
            for (const auto* zone :
                 std::span(k_zones).first(archive.format == Format::zip ? k_zones.size() : 1)) {
                util::throw_if_stopped(context.jobs.stop_token());
                if (archive.format == Format::zip) {
                    make_zip(getter.repository(), commit, folder, zone, file);
                } else {
                    make_tar_gz(getter.repository(), commit, folder, file);
                }
                if (util::has_digests(file, wanted.pins)) {
                    return;
                }
            }
        }
    }
    throw util::Error(fmt::format("no archive made from {} matches the pin", archive.ref));
}

} // namespace mirror::pack
