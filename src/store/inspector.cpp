#include "inspector.hpp"

namespace mirror::store {

std::optional<bool> soundness_of(const git::Pack& pack) {
    try {
        return pack.is_sound();
    } catch (const util::Error& error) {
        if (util::is_shortage(error)) {
            throw;
        }
        return std::nullopt;
    }
}

std::optional<Inspector::Finding> Inspector::damage_to(const model::File& file) {
    const auto blob = m_layout.blob_of(file);
    if (!m_blobs.contains(file.sha256)) {
        m_blobs[file.sha256] = blob_damage(blob, m_depth);
    }
    const auto& problem = m_blobs[file.sha256];
    if (!problem) {
        return std::nullopt;
    }
    if (fs::exists(blob.path)) {
        return Finding{*problem, Finding::Need::repair};
    }
    return Finding{fs::exists(aside_of(blob.path)) ? "its stored file was damaged, and is set aside"
                                                   : *problem,
                   Finding::Need::import};
}

std::optional<Inspector::Finding> Inspector::damage_to(const model::Repository& repository) {
    return damage_to(repository.contents, m_layout.objects(repository.key()));
}

std::optional<Inspector::Finding> Inspector::damage_to(const CachedRepository& cached) {
    return damage_to(cached.record.contents, cached.folder / "objects");
}

std::optional<Inspector::Finding> Inspector::damage_to(const git::Contents& contents,
                                                       const util::Path& objects) {
    // A pack may have come since, with a snapshot that is being imported, so only the verdicts are kept.
    SortedPacks packs;
    for (const auto& pack : git::packs_in(objects)) {
        if (!m_sound_packs.contains(pack.file)) {
            m_sound_packs[pack.file] = m_depth == Check::size || soundness_of(pack).value_or(false);
        }
        (m_sound_packs[pack.file] ? packs.sound : packs.damaged).push_back(pack);
    }
    const auto problem = history_damage(packs.sound, contents, m_scratch.path());
    if (!packs.damaged.empty()) {
        // Git reads an object from whichever pack it finds first, so even a spare one does harm.
        return problem ? Finding{"its stored git objects do not match their checksum", Finding::Need::repair}
                       : Finding{"a pack that it shares but does not need is damaged",
                                 Finding::Need::repair_alone};
    }
    if (!problem) {
        return std::nullopt;
    }
    const auto files = util::entries_of(objects / "pack");
    const auto has = [&](const char* ending) {
        return std::any_of(files.begin(), files.end(),
                           [&](const auto& file) { return file.extension() == ending; });
    };
    if (has(".damaged")) {
        return Finding{"its stored git objects were damaged, and are set aside", Finding::Need::import};
    }
    if (std::any_of(files.begin(), files.end(), [](const auto& file) {
            return file.extension() == ".pack" && !fs::exists(git::Pack{file}.index());
        })) {
        return Finding{"one of its git packs has lost its .idx file", Finding::Need::repair_alone};
    }
    return Finding{*problem, has(".pack") ? Finding::Need::repair : Finding::Need::import};
}

} // namespace mirror::store
