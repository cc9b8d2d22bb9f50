#include "file_getter.hpp"
#include "forge_states.hpp"
#include "mirror/git/tree.hpp"
#include "repository_getter.hpp"

#include <fmt/core.h>

#include <array>
#include <span>

namespace mirror::pack {
namespace {

using Format = address::ForgeArchive::Format;

/// The refs that the URL may mean, longest first, since a file name may follow the ref.
util::Strings refs_for(const address::ForgeArchive& archive) {
    util::Strings refs = {archive.ref};
    for (auto ref = archive.ref; archive.folder.empty() && util::contains(ref, "/");) {
        ref.erase(ref.rfind('/'));
        if (!util::has({"", "refs", "refs/tags", "refs/heads"}, ref)) {
            refs.push_back(ref);
        }
    }
    return refs;
}

/// The top folders that the archive may have had, likeliest first. The forge may spell the repository's name
/// differently from the URL.
util::Strings folders_for(const address::ForgeArchive& archive, const RepositoryGetter& getter,
                          std::string_view ref, const std::string& commit) {
    constexpr std::size_t k_short_id = 7;
    if (!archive.folder.empty()) {
        return {archive.folder};
    }
    const auto filename = archive.ref.substr(ref.size());
    util::consume_prefix(ref, git::k_tag_prefix);
    util::consume_prefix(ref, git::k_branch_prefix);
    const auto whole = util::replace_all(util::replace_all(ref, "/", "-"), "+", "-");
    const bool has_v = whole.size() > 1 && (whole[0] == 'v' || whole[0] == 'V') && util::is_digit(whole[1]);
    util::Strings versions = {whole.substr(has_v ? 1 : 0), whole,
                              whole == "HEAD" || commit.starts_with(whole) ? commit : whole};
    if (!archive.owner.empty()) {
        const auto& refs = getter.listing().refs;
        const auto tag = refs.find(std::string(git::k_tag_prefix).append(ref));
        versions = {(tag == refs.end() ? commit : tag->second).substr(0, k_short_id),
                    commit.substr(0, k_short_id)};
    }

    util::Strings folders;
    const auto name = archive.repository.name();
    for (const auto& project :
         {name, address::RepositoryUrl::parse(getter.record().origin).value().name(), util::to_lower(name)}) {
        for (const auto& version : versions) {
            util::add_once(folders, fmt::format("{}{}{}-{}", archive.owner, archive.owner.empty() ? "" : "-",
                                                project, version));
        }
    }
    if (!filename.empty()) { // Packagers name the file after the folder, which keeps a repository's old name.
        util::add_once(folders, filename.substr(filename.rfind('/') + 1));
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

void make_tar_gz(const util::Command& archiver, const util::Path& file) {
    // Git's own gzip gives other bytes than GNU's, which the forges used.
    const auto gzip = util::Environment::current().find_program("gzip");
    if (!gzip) {
        throw util::Error("gzip is not on PATH", "Install GNU gzip.");
    }
    const util::TempFolder scratch(file.parent_path());
    const auto tar = scratch.path() / "archive.tar";
    run_into(archiver, util::File::in_memory(), tar);
    run_into({{*gzip, "-cn"}, {}}, util::File::open(tar), file);
}

/// A zip holds local times. The rules are spelled out, so that they need no time zone database.
constexpr std::array k_zones = {"PST8PDT,M3.2.0,M11.1.0", "UTC0", "CST-8"};

/// Makes one archive after another at `m_file`, until one matches the pins.
class Rebuilder {
public:
    Rebuilder(Context& context, const address::ForgeArchive& archive, const model::FileEntry& wanted,
              util::Path file)
        : m_context(context), m_archive(archive), m_wanted(wanted), m_file(std::move(file)),
          m_getter(context, archive.repository, {.shallow = true, .access = wanted.access}) {}

    const model::Repository& record() const { return m_getter.record(); }

    /// Returns its commits. A name may be both a tag and a branch.
    util::Strings fetch(const std::string& ref) { return get_refs(m_getter, {ref}); }

    bool try_commit(const std::string& ref, const std::string& commit) {
        const Placeholders placeholders(git::export_formats(m_getter.repository(), commit));
        if (placeholders.name_refs || placeholders.describe) {
            fetch_with_tags(m_getter, ref, refs_at(m_getter.listing(), commit, git::k_tag_prefix));
        }
        if (try_states(m_getter, ref, commit,
                       likely_states(m_getter.listing(), ref, commit, placeholders, false))) {
            return true;
        }
        if (!placeholders.describe) {
            return false;
        }
        RepositoryGetter whole(m_context, m_archive.repository,
                               {.shallow = false, .access = m_wanted.access});
        fetch_with_tags(whole, ref, m_getter.listing().refs);
        return try_states(whole, ref, commit,
                          likely_states(whole.listing(), ref, commit, placeholders, true));
    }

private:
    static util::Strings get_refs(RepositoryGetter& getter, util::Strings refs) {
        model::GitEntry entry;
        entry.refs = std::move(refs);
        return getter.get_entry(entry);
    }

    static void fetch_with_tags(RepositoryGetter& getter, const std::string& ref, const git::Refs& others) {
        util::Strings refs = {ref};
        for (const auto& other : others) {
            if (other.first.starts_with(git::k_tag_prefix)) {
                refs.push_back(other.first);
            }
        }
        get_refs(getter, std::move(refs));
    }

    bool try_states(RepositoryGetter& getter, const std::string& ref, const std::string& commit,
                    const std::vector<ForgeState>& states) {
        // The workspace's own refs and shallow boundary would show in the placeholders.
        const util::TempFolder scratch(m_context.scratch());
        git::Repository forge(scratch.path());
        forge.borrow(std::vector{getter.repository().objects()});
        for (const auto& folder : folders_for(m_archive, getter, ref, commit)) {
            for (const auto& state : states) {
                forge.set_refs(state.refs);
                forge.set_head(state.head);
                if (try_archive(
                        forge.command({"-c", fmt::format("core.abbrev={}", state.abbreviation), "archive",
                                       m_archive.format == Format::zip ? "--format=zip" : "--format=tar",
                                       "--prefix=" + folder + '/', commit}))) {
                    return true;
                }
            }
        }
        return false;
    }

    bool try_archive(util::Command archiver) {
        const bool is_zip = m_archive.format == Format::zip;
        for (const auto* zone : std::span(k_zones).first(is_zip ? k_zones.size() : 1)) {
            util::throw_if_stopped(m_context.jobs.stop_token());
            if (is_zip) {
                archiver.environment.set("TZ", zone);
                run_into(archiver, util::File::in_memory(), m_file);
            } else {
                make_tar_gz(archiver, m_file);
            }
            if (util::has_digests(m_file, m_wanted.pins)) {
                return true;
            }
        }
        return false;
    }

    Context& m_context;
    const address::ForgeArchive& m_archive;
    const model::FileEntry& m_wanted;
    util::Path m_file;
    RepositoryGetter m_getter;
};

} // namespace

void rebuild_archive(Context& context, const address::ForgeArchive& archive, const model::FileEntry& wanted,
                     const util::Path& file, model::Provenance& provenance) {
    Rebuilder rebuilder(context, archive, wanted, file);
    std::optional<util::Error> failure;
    util::Strings tried;
    for (const auto& ref : refs_for(archive)) {
        util::Strings commits;
        try {
            commits = rebuilder.fetch(ref);
            tried.push_back(ref);
        } catch (const util::Error& error) {
            const bool has_answered = !rebuilder.record().origin.empty();
            if (!has_answered || error.kind() != util::Error::Kind::permanent) {
                throw;
            }
            failure = error;
        }
        for (const auto& commit : commits) {
            if (rebuilder.try_commit(ref, commit)) {
                provenance.origin = fmt::format("git+{}@{}", rebuilder.record().origin, ref);
                provenance.credentials = rebuilder.record().credentials;
                return;
            }
        }
    }
    throw tried.empty()
        ? failure.value()
        : util::Error(fmt::format("no archive made from {} matches the pin", util::join(tried, " or ")));
}

} // namespace mirror::pack
