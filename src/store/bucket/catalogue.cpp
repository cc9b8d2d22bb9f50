#include "catalogue.hpp"

#include "descriptions.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::bucket {
namespace {

constexpr const char* k_descriptions = "snapshots/";
constexpr std::size_t k_name_digest_size = 32;
/// With the digest after it, this stands for a name that cannot be read.
constexpr const char* k_unreadable = "unreadable-";

/// A name may have any character, and a key may not.
std::string digest_of_name(const std::string& name) {
    if (std::string_view rest = name;
        util::consume_prefix(rest, k_unreadable) && util::is_lower_hex(rest, k_name_digest_size)) {
        return std::string(rest);
    }
    return util::sha256_hex(name).substr(0, k_name_digest_size);
}

/// Nothing unless the key has the form NUMBER-RANDOM-NAME.
std::optional<std::uint64_t> number_of_description(const std::string& key) {
    const auto name = name_in(key);
    const auto parts = util::split(name, '-');
    return parts.size() == 3 && util::is_lower_hex(parts[2], k_name_digest_size)
               ? util::parse_number(parts[0])
               : std::nullopt;
}

void add_described_record(model::Snapshot& snapshot, std::string_view kind, std::string_view record) {
    if (kind == "slot") {
        snapshot.name = record;
        return;
    }
    const auto object = util::parse_json_object(record);
    const util::JsonFields fields(object);
    if (kind == "summary") {
        snapshot = model::read_snapshot(fields);
    } else if (kind == "file") {
        snapshot.files.push_back(model::read_file(fields));
    } else if (kind == "repository") {
        snapshot.repositories.push_back(model::read_repository(fields));
    }
}

} // namespace

Catalogue::Catalogue(Bucket& bucket) : m_bucket(bucket) {
    auto objects = bucket.list(k_descriptions);
    std::erase_if(objects, [](const Object& object) { return !number_of_description(object.key); });
    const auto name_of = [](const Object& object) { return object.key.substr(object.key.rfind('-')); };
    std::map<std::string, std::string> last_by_name;
    for (const auto& object : objects) {
        last_by_name[name_of(object)] = object.key;
        m_last_number = number_of_description(object.key).value();
    }
    for (auto& object : objects) {
        (last_by_name.at(name_of(object)) == object.key ? m_current : m_replaced)
            .push_back(std::move(object));
    }
}

bool Catalogue::is_current(const std::string& key) const {
    return std::ranges::binary_search(m_current, key, {}, &Object::key);
}

util::Strings Catalogue::keys_of(const std::string& name) const {
    const auto ending = digest_of_name(name);
    util::Strings keys;
    for (const auto* objects : {&m_replaced, &m_current}) {
        for (const auto& object : *objects) {
            if (object.key.ends_with(ending)) {
                keys.push_back(object.key);
            }
        }
    }
    return keys;
}

void Catalogue::add(const model::Snapshot& snapshot) {
    auto file = util::File::in_memory();
    const auto list_records = [&](const store::OnRecord& add) {
        add("slot", snapshot.name);
        add("summary", util::compact_json(model::summary_json(snapshot)));
        for (const auto& item : snapshot.files) {
            add("file", util::compact_json(to_json(item)));
        }
        for (const auto& item : snapshot.repositories) {
            add("repository", util::compact_json(to_json(item)));
        }
    };
    store::stream_description(list_records, file.sink());
    // Two imports at once may take the same number. The random part then orders them, alike for everyone.
    m_bucket.put(fmt::format("{}{:012}-{}-{}", k_descriptions, ++m_last_number, util::random_hex(8),
                             digest_of_name(snapshot.name)),
                 util::FileSlice::whole(std::move(file)));
}

void Catalogue::remove(const std::string& name) {
    for (const auto& key : keys_of(name)) { // In any other order, a kill could bring an old one back.
        m_bucket.remove(key);
    }
}

std::optional<Described> read_described(Bucket& bucket, const std::string& key) {
    Described described = {key};
    bool is_found = true;
    const auto stream = [&](const util::Sink& sink) {
        is_found = bucket.get(key, store::Storage::k_whole, sink);
    };
    const auto take = [&](std::string_view kind, std::string_view record) {
        try {
            add_described_record(described.snapshot, kind, record);
        } catch (const util::Error& error) {
            described.damage = error.what();
        }
    };
    try {
        store::read_description(fmt::format("{}/{}", bucket.url(), key), stream, take);
    } catch (const util::Error& error) {
        if (error.cause() == util::Error::Cause::unavailable || error.kind() == util::Error::Kind::local) {
            throw;
        }
        described.damage = error.what();
    }
    if (!key.ends_with(digest_of_name(described.snapshot.name))) {
        described.snapshot.name = k_unreadable + key.substr(key.size() - k_name_digest_size);
        described.damage = described.damage.value_or("its description is another snapshot's");
    }
    described.snapshot.bucket_key = key;
    return is_found ? std::optional(std::move(described)) : std::nullopt;
}

void for_each_described(Bucket& bucket, const std::function<void(Described)>& visit) {
    std::set<std::string> seen;
    // One that has gone may have been replaced, which only another listing shows.
    for (bool has_gone = true; std::exchange(has_gone, false);) {
        auto objects = Catalogue(bucket).current();
        std::erase_if(objects, [&](const Object& object) { return !seen.insert(object.key).second; });
        util::map_in_order(
            objects.size(), [&](std::uint64_t i) { return read_described(bucket, objects[i].key); },
            [&](std::uint64_t, std::optional<Described> described) {
                has_gone |= !described;
                if (described) {
                    visit(std::move(*described));
                }
            });
    }
}

util::Error damaged_description(const Bucket& bucket, const Described& described) {
    const auto& name = described.snapshot.name;
    return util::Error(
        fmt::format("{}/{} is damaged: {}", bucket.url(), described.key, described.damage.value()),
        fmt::format("Import the bundle of {0} again, or remove {0}.", name), util::Error::Kind::permanent,
        util::Error::Cause::damaged);
}

} // namespace mirror::bucket
