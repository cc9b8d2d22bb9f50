#include "mirror/bundle/export.hpp"

#include "mirror/store/blobs.hpp"
#include "mirror/store/scratch.hpp"
#include "mirror/util/bounded.hpp"
#include "prepare.hpp"
#include "tar.hpp"

namespace mirror::bundle {
namespace {

void write_program(TarWriter& tar, const FoundProgram& found) {
    tar.begin_member(found.program.name, found.program.size, k_program_mode);
    util::Hasher hasher;
    found.copy_to([&](std::string_view bytes) {
        hasher.update(bytes);
        tar.write(bytes);
    });
    if (hasher.finish_hex() != found.program.sha256) {
        throw util::Error("the program for " + found.program.platform + " was overwritten meanwhile");
    }
}

void write_member(TarWriter& tar, const Prepared& prepared, store::ContentSource& content) {
    const auto bytes_of_member = prepared.stored != nullptr
                                     ? content.open_file(*prepared.stored, store::Check::size)
                                     : util::FileSlice::open(prepared.file);
    tar.begin_member(prepared.member.name(), prepared.member.stored_size);
    util::Hasher hasher;
    bytes_of_member.copy_to([&](std::string_view bytes) {
        hasher.update(bytes);
        tar.write(bytes);
    });
    if (hasher.finish_hex() != prepared.member.stored_sha256) {
        throw store::damaged(prepared.url, "its stored bytes do not match their SHA-256");
    }
}

} // namespace

Index export_snapshot(store::Store& store, const model::Snapshot& snapshot, store::ContentSource& content,
                      const ExportOptions& options, Destination& destination, util::Progress& progress) {
    const auto lock = store.hold_content();
    const store::Scratch scratch(store.layout);
    util::Activity activity(progress, "bundle of " + snapshot.name);

    Index index{snapshot, {}, {}};
    const auto prepared = prepare_members(index, content, options.since, scratch.path());
    for (const auto& entry : prepared) {
        index.members.push_back(entry.second.member);
    }
    index.base.snapshots.assign(options.since.snapshots.begin(), options.since.snapshots.end());
    index.signer = options.key ? options.key->public_key().der : "";
    for (const auto& found : options.programs) {
        index.programs.push_back(found.program);
    }

    const auto text = serialize(index);
    if (text.size() > options.largest_index) {
        throw util::too_large("the index of " + snapshot.name, options.largest_index,
                              "No mirror would read that bundle. Pack its content as several snapshots.");
    }
    const auto total = tar_size(index, text.size(), options.key.has_value());
    destination.expect(total);
    TarWriter tar([&](std::string_view bytes) {
        destination.write(bytes);
        activity.advance(destination.size(), total);
    });
    tar.begin_member(k_index_name, text.size());
    tar.write(text);
    if (options.key) {
        tar.begin_member(k_signature_name, k_signature_size);
        tar.write(options.key->sign(text));
    }
    for (const auto& found : options.programs) {
        write_program(tar, found);
    }
    for (const auto& entry : prepared) {
        write_member(tar, entry.second, content);
    }
    tar.finish();
    return index;
}

} // namespace mirror::bundle
