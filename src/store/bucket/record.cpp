#include "record.hpp"

#include "descriptions.hpp"

namespace mirror::bucket {
namespace {

constexpr const char* k_purge_key = "cache/purged";

/// A header need not be UTF-8, and JSON must.
util::json::object entry_json(const store::CacheEntry& entry) {
    util::json::object object = {{"name", entry.name},
                                 {"variant", util::to_base64(entry.variant)},
                                 {"status", entry.status},
                                 {"reason", util::to_base64(entry.reason)},
                                 {"headers", util::to_base64(entry.headers.serialize())},
                                 {"requested", entry.requested},
                                 {"received", entry.received},
                                 {"redirected", entry.is_redirected},
                                 {"secure", entry.secure},
                                 {"sha256", entry.sha256},
                                 {"size", entry.size}};
    if (entry.package) {
        model::write_package(object, *entry.package);
    }
    return object;
}

store::CacheEntry read_shared_entry(const std::string& url, const util::JsonFields& fields) {
    store::CacheEntry entry = {
        {static_cast<int>(fields.number("status")), util::from_base64(fields.string("reason")),
         http::Headers::parse(util::from_base64(fields.string("headers"))), fields.string("sha256"),
         fields.number("size"), fields.flag("secure"), model::read_package(fields)},
        url,
        util::from_base64(fields.string("variant")),
        static_cast<http::Time>(fields.number("requested")),
        static_cast<http::Time>(fields.number("received")),
        fields.flag("redirected"),
        fields.string("name")};
    if (!util::is_lower_hex(entry.name, 32) || !util::Url::parse(url)) { // The name becomes a path.
        throw util::Error("it is not an entry");
    }
    return entry;
}

void add_record_line(Record& record, std::string_view kind, std::string_view line) {
    if (kind == "subject") {
        record.subject = line;
        return;
    }
    const auto object = util::parse_json_object(line);
    const util::JsonFields fields(object);
    if (kind == "entry") {
        record.entries.push_back(read_shared_entry(record.subject, fields));
    } else if (kind == "repository") {
        record.repository = model::read_repository(fields);
        record.is_withdrawn = fields.flag("withdrawn");
        record.changed = static_cast<http::Time>(fields.number("changed"));
    }
}

Record merged_with(Record record, const UrlChange& change) {
    auto& entries = record.entries;
    record.subject = change.url;
    std::erase_if(entries, [&](const auto& entry) { return change.removed.contains(entry.name); });
    for (const auto& [own, is_shared] : change.rows) {
        const auto held = std::ranges::find(entries, own.variant, &store::CacheEntry::variant);
        if (held == entries.end()) {
            if (!is_shared) { // Otherwise another machine has removed it.
                entries.push_back(own);
            }
            continue;
        }
        // An outdated entry is dated 1970, and every daemon must come to doubt it.
        // A date in the future means only that some clock is wrong.
        const bool is_newer =
            own.requested >= held->requested || own.received == 0 || held->requested > http::now();
        if (is_newer && (!is_shared || own.name == held->name)) {
            auto name = own.sha256 == held->sha256 ? held->name : own.name; // That saves an upload.
            *held = own;
            held->name = std::move(name);
        }
    }
    return record;
}

/// False if the body has gone, or is damaged.
bool upload_entry(Bucket& bucket, store::CacheEntries& source, const store::CacheEntry& entry) {
    std::optional<store::Content> content;
    const auto damage = store::damage_found_by([&] {
        if (content = source.open(entry, store::Check::on_read); content) {
            upload(bucket, body_of(entry), *content);
        }
    });
    return content && !damage;
}

} // namespace

std::string Record::key_of_url(const std::string& url) {
    return k_folder + util::sha256_hex(url);
}

std::string Record::key_of_repository(const std::string& repository_key) {
    return key_of_url(repository_key) + ".git";
}

std::optional<Record> Record::read(Bucket& bucket, const std::string& key) {
    const auto text = bucket.read(key);
    if (!text) {
        return std::nullopt;
    }
    Record record;
    try {
        store::read_description(
            key, [&](const util::Sink& sink) { sink(*text); },
            [&](std::string_view kind, std::string_view line) { add_record_line(record, kind, line); });
    } catch (const util::Error&) {
        return Record();
    }
    const auto own_key =
        record.repository ? key_of_repository(record.repository->key()) : key_of_url(record.subject);
    return own_key == key ? record : Record();
}

std::vector<Object> Record::list(Bucket& bucket) {
    auto objects = bucket.list(k_folder);
    std::erase_if(objects, [](const Object& object) {
        return !util::is_lower_hex(util::cut(name_in(object.key), ".git").before,
                                   util::digest_length("sha256"));
    });
    return objects;
}

std::string Record::encode() const {
    const auto list_lines = [this](const store::OnRecord& add) {
        add("subject", subject);
        for (const auto& entry : entries) {
            add("entry", util::compact_json(entry_json(entry)));
        }
        if (repository) {
            auto object = to_json(*repository);
            object["withdrawn"] = is_withdrawn;
            object["changed"] = changed;
            add("repository", util::compact_json(object));
        }
    };
    std::string text;
    store::stream_description(list_lines, [&](std::string_view bytes) { text += bytes; });
    return text;
}

std::vector<Body> Record::bodies() const {
    std::vector<Body> all;
    std::ranges::transform(entries, std::back_inserter(all), body_of);
    for (const auto& pack : repository ? repository->bucket_packs : std::vector<model::BucketPack>()) {
        util::append(all, bodies_of(pack, true));
    }
    return all;
}

Body body_of(const store::CacheEntry& entry) {
    return {true, entry.name, entry.sha256, entry.size};
}

bool may_share(const std::string& url) {
    return !url.starts_with("login+");
}

Record share_url(Bucket& bucket, store::CacheEntries& source, UrlChange change) {
    const auto key = Record::key_of_url(change.url);
    for (std::set<std::string> uploaded;;) { // An upload may take long, so the record is then read again.
        const auto before = Record::read(bucket, key);
        auto after = merged_with(before.value_or(Record()), change);
        const auto lacking = std::ranges::find_if(after.entries, [&](const auto& entry) {
            return !uploaded.contains(entry.name) &&
                   !(before && std::ranges::count(before->entries, entry.name, &store::CacheEntry::name) > 0);
        });
        if (lacking == after.entries.end()) {
            if (after.entries.empty() && before) {
                bucket.remove(key);
            } else if (auto text = after.encode();
                       !after.entries.empty() && (change.is_use || !before || before->encode() != text)) {
                bucket.write(key, std::move(text));
            }
            return after;
        }
        if (upload_entry(bucket, source, *lacking)) {
            uploaded.insert(lacking->name);
        } else {
            std::erase_if(change.rows, [&](const auto& row) { return row.entry.name == lacking->name; });
        }
    }
}

void purge(Bucket& bucket, const std::string& key) {
    const auto record = Record::read(bucket, key);
    if (!record) {
        return;
    }
    bucket.remove(key);
    bucket.write(k_purge_key, util::random_hex(16));
    for (const auto& entry : record->entries) { // Repositories may share packs, so those become orphans.
        const auto body = body_of(entry);
        bucket.remove(body.key());
        bucket.remove(body.digests_key());
    }
}

std::string purge_version(Bucket& bucket) {
    return bucket.read(k_purge_key).value_or("");
}

} // namespace mirror::bucket
