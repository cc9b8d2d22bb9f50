#include "mirror/bundle/inventory.hpp"

#include "mirror/bundle/import.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/store/objects.hpp"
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
                                          {"repositories", std::move(repositories)}});
}

Inventory take_inventory(store::Store& store, util::Progress& progress) {
    const auto lock = store.hold_content();
    Inventory inventory;
    std::map<std::string, std::vector<git::Pack>> packs;
    const auto leave_off = [&](const model::Provenance& item, std::string_view damage) {
        progress.warn(fmt::format("{} is damaged, so it is not listed: {}", item.urls.at(0), damage));
    };
    for (const auto& slot : store.index.slots()) {
        const auto snapshot = store::is_unpacked(slot) ? std::nullopt : store.index.find(slot);
        if (!snapshot) {
            continue;
        }
        const util::Activity activity(progress, slot);
        inventory.snapshots.insert(slot);
        for (const auto& file : snapshot->files) {
            if (inventory.files.contains(file.sha256)) {
                continue;
            }
            if (const auto damage = store.content.damage_to(file.sha256, file.size, store::Check::digest)) {
                leave_off(file, *damage);
            } else {
                inventory.files.insert(file.sha256);
            }
        }
        for (const auto& repository : snapshot->repositories) {
            const auto key = repository.key();
            if (!packs.contains(key)) {
                packs[key] = store::sort_packs(store.content.git_objects(key)).sound;
            }
            const util::TempFolder folder;
            if (const auto damage = store::history_damage(packs[key], repository.contents, folder.path())) {
                leave_off(repository, *damage);
            } else {
                git::Repository view(folder.path());
                view.borrow(packs[key]);
                inventory.repositories[key].add(view, repository.contents);
            }
        }
    }
    return inventory;
}

} // namespace mirror::bundle
