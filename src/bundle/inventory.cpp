#include "mirror/bundle/inventory.hpp"

#include "mirror/bundle/verify.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/store/partial_files.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/json.hpp"
#include "mirror/util/utf8.hpp"
#include "parts.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

namespace json = util::json;

constexpr std::uint64_t k_largest_inventory = 1ULL << 30U;
constexpr std::size_t k_object_id_size = 40;

json::array list_json(const std::set<std::string>& items) {
    return util::to_json(util::Strings(items.begin(), items.end()));
}

void add_ids(const util::JsonFields& fields, std::string_view name, std::size_t length,
             std::set<std::string>& ids) {
    for (auto& id : fields.strings(name)) {
        if (!util::is_lower_hex(id, length)) {
            throw util::Error(fmt::format(R"("{}" in "{}" is not a digest)", util::printable(id), name));
        }
        ids.insert(std::move(id));
    }
}

std::vector<util::ByteRange> read_gaps(const util::JsonFields& file) {
    std::vector<util::ByteRange> gaps;
    for (const auto& fields : file.objects("missing")) {
        const util::ByteRange gap = {fields.number("offset"), fields.number("size")};
        if (gap.end() <= gap.offset || (!gaps.empty() && gap.offset < gaps.back().end())) {
            throw util::Error(R"(the ranges in "missing" are not in order)");
        }
        gaps.push_back(gap);
    }
    return gaps;
}

json::array partial_json(const Inventory& inventory) {
    json::array files;
    for (const auto& [sha256, gaps] : inventory.partial) {
        json::array missing;
        for (const auto& gap : gaps) {
            missing.push_back(json::object{{"offset", gap.offset}, {"size", gap.length}});
        }
        files.push_back(json::object{{"sha256", sha256}, {"missing", std::move(missing)}});
    }
    return files;
}

void add_listed(Inventory& inventory, std::string_view text) {
    const auto object = util::parse_json_object(util::decode_text(text));
    const util::JsonFields fields(object);
    const auto format = fields.number("inventory");
    if (format == 0) {
        throw util::Error("it has no \"inventory\" field");
    }
    if (format > k_inventory_format) {
        throw util::Error(fmt::format("it is in inventory format {}, and this mirror reads format {}", format,
                                      k_inventory_format),
                          "Use a newer mirror.");
    }
    for (const auto& name : fields.strings("snapshots")) {
        inventory.snapshots.insert(util::as_plain_name(name));
    }
    add_ids(fields, "files", util::digest_length("sha256"), inventory.files);
    for (const auto& file : fields.objects("partial")) {
        inventory.partial[file.string("sha256")] = read_gaps(file);
    }
    for (const auto& repository : fields.objects("repositories")) {
        auto& peer = inventory.repositories[repository.string("key")];
        add_ids(repository, "commits", k_object_id_size, peer.commits);
        add_ids(repository, "objects", k_object_id_size, peer.objects);
    }
}

void add_bundle(Inventory& inventory, const util::Path& path, util::Progress& progress) {
    Reader reader(path);
    const auto& index = reader.index();
    inventory.snapshots.insert(index.snapshot.name);
    for (const auto& file : index.snapshot.files) {
        inventory.files.insert(file.sha256);
    }
    for (const auto& based : index.base.repositories) { // A thin pack cannot be read alone.
        const auto& repository = index.snapshot.repositories.at(based.first);
        inventory.repositories[repository.key()].outlines.push_back(repository.contents);
    }
    verify(reader, progress, [&](git::Repository& staged, const model::Repository& repository) {
        inventory.repositories[repository.key()].add(staged, repository.contents);
    });
}

void warn_of_unlisted(const model::Provenance& item, std::string_view damage, util::Progress& progress) {
    progress.warn(fmt::format("{} is damaged, so it is not listed: {}", item.urls.at(0), damage));
}

void add_stored_files(Inventory& inventory, store::Store& store, const std::string& slot,
                      const std::vector<model::File>& files, util::Progress& progress) {
    util::Activity activity(progress, slot);
    std::uint64_t total = 0;
    for (const auto& file : files) {
        total += file.size;
    }
    for (std::uint64_t done = 0; const auto& file : files) {
        activity.advance(std::exchange(done, done + file.size), total);
        if (inventory.files.contains(file.sha256) || inventory.partial.contains(file.sha256)) {
            continue;
        }
        const auto damage = store.content.damage_to(file.sha256, file.size, store::Check::digest);
        if (!damage) {
            inventory.files.insert(file.sha256);
        } else if (auto gaps = store::PartialFiles(store).gaps_in(file.sha256, file.size)) {
            inventory.partial[file.sha256] = std::move(*gaps);
        } else {
            warn_of_unlisted(file, *damage, progress);
        }
    }
}

} // namespace

void Inventory::read(const util::Path& path, util::Progress& progress) {
    if (split_bundle_at(path) || starts_as_bundle(path)) {
        add_bundle(*this, path, progress);
        return;
    }
    const auto text = util::read_file_within(path, k_largest_inventory,
                                             "Give what `mirror inventory -o FILE` wrote, or a bundle.");
    try {
        add_listed(*this, text);
    } catch (const util::Error& error) {
        throw error.about(fmt::format("cannot use {} as an inventory or a bundle", path.string()),
                          "Give what `mirror inventory -o FILE` wrote on the other side, or a bundle that is "
                          "imported there.");
    }
}

std::string serialize(const Inventory& inventory) {
    json::array repositories;
    for (const auto& [key, peer] : inventory.repositories) {
        repositories.push_back(json::object{
            {"key", key}, {"commits", list_json(peer.commits)}, {"objects", list_json(peer.objects)}});
    }
    return util::pretty_json(json::object{{"inventory", k_inventory_format},
                                          {"created", util::timestamp()},
                                          {"snapshots", list_json(inventory.snapshots)},
                                          {"files", list_json(inventory.files)},
                                          {"partial", partial_json(inventory)},
                                          {"repositories", std::move(repositories)}});
}

Inventory take_inventory(store::Store& store, util::Progress& progress) {
    const auto lock = store.hold_content();
    Inventory inventory;
    std::map<std::string, std::vector<store::Held<model::Repository>>> repositories;
    for (const auto& slot : store.index.slots()) {
        const auto snapshot = store::is_bundle_slot(slot) ? std::nullopt : store.index.find(slot);
        if (snapshot) {
            inventory.snapshots.insert(snapshot->name);
            add_stored_files(inventory, store, slot, snapshot->files, progress);
            for (const auto& repository : snapshot->repositories) {
                repositories[repository.key()].push_back({slot, 0, repository});
            }
        }
    }
    for (const auto& held : repositories) {
        const auto& key = held.first;
        const auto& rows = held.second;
        const util::Activity activity(progress, key);
        const auto damage = store::history_damage(store::sort_packs(store.content.git_objects(key)).sound,
                                                  store::contents_of(rows), fs::temp_directory_path(),
                                                  [&](git::Repository& view, const git::Contents& contents) {
                                                      inventory.repositories[key].add(view, contents);
                                                  });
        for (std::size_t i = 0; i < rows.size(); ++i) {
            if (damage[i]) {
                warn_of_unlisted(rows[i].item, *damage[i], progress);
            }
        }
    }
    return inventory;
}

} // namespace mirror::bundle
