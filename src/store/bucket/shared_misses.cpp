#include "shared_misses.hpp"

#include "mirror/store/misses.hpp"
#include "mirror/util/json.hpp"

namespace mirror::bucket {
namespace {

using model::Miss;

constexpr const char* k_miss_lists = "misses/";
constexpr auto k_miss_texts =
    std::to_array<std::pair<const char*, std::string Miss::*>>({{"kind", &Miss::kind},
                                                                {"url", &Miss::url},
                                                                {"detail", &Miss::detail},
                                                                {"client", &Miss::client},
                                                                {"last_seen", &Miss::last_seen},
                                                                {"ecosystem", &Miss::ecosystem},
                                                                {"runtime", &Miss::runtime},
                                                                {"platform", &Miss::platform}});

std::string encode_misses(const std::vector<Miss>& misses) {
    util::json::array list;
    for (const auto& miss : misses) {
        util::json::object item = {{"count", miss.count}, {"own_index", miss.own_index}};
        for (const auto& [name, field] : k_miss_texts) {
            item[name] = util::as_valid_utf8(miss.*field);
        }
        list.push_back(std::move(item));
    }
    return util::compact_json(list);
}

/// Nothing depends on a list, so one that is damaged counts as empty.
std::vector<Miss> read_misses(Bucket& bucket, const std::string& key) {
    const auto text = bucket.read(key).value_or("[]");
    std::vector<Miss> misses;
    try {
        for (const auto& item : util::parse_json_array(text)) {
            const util::JsonFields fields(item);
            auto& miss = misses.emplace_back();
            miss.count = static_cast<std::int64_t>(fields.number("count"));
            miss.own_index = fields.flag("own_index");
            for (const auto& [name, field] : k_miss_texts) {
                miss.*field = fields.string(name);
            }
        }
    } catch (const util::Error&) {
        misses.clear();
    }
    return misses;
}

std::vector<Object> list_miss_lists(Bucket& bucket) {
    auto objects = bucket.list(k_miss_lists);
    std::erase_if(objects, [](const Object& object) { return !util::is_hex(name_in(object.key)); });
    return objects;
}

} // namespace

void SharedMisses::add(const std::vector<Miss>& misses) {
    const std::scoped_lock lock(m_unwritten_mutex);
    m_unwritten.insert(m_unwritten.end(), misses.begin(), misses.end());
    if (m_unwritten.size() > 2 * store::MissList::k_capacity) {
        m_unwritten = store::latest_misses(std::move(m_unwritten));
    }
}

std::size_t SharedMisses::flush() {
    const std::scoped_lock lock(m_mutex);
    std::unique_lock unwritten(m_unwritten_mutex);
    const auto batch = std::exchange(m_unwritten, {});
    unwritten.unlock();
    if (batch.empty()) {
        return 0;
    }
    try {
        const auto key = k_miss_lists + m_name;
        auto misses = read_misses(m_bucket, key); // It may have been cleared.
        misses.insert(misses.end(), batch.begin(), batch.end());
        misses = store::latest_misses(std::move(misses));
        m_bucket.write(key, encode_misses(misses));
        return misses.size();
    } catch (const util::Error&) {
        add(batch);
        throw;
    }
}

void SharedMisses::read_changed() {
    const auto objects = list_miss_lists(m_bucket);
    std::map<std::string, List> lists;
    for (const auto& object : objects) {
        lists[object.key].version = object.version;
    }
    for_each_at_once(objects, [&](const Object& object) {
        const auto known = m_lists.find(object.key);
        const bool is_same = known != m_lists.end() && known->second.version == object.version;
        lists.at(object.key).misses = is_same ? known->second.misses : read_misses(m_bucket, object.key);
    });
    m_lists = std::move(lists);
}

std::vector<Miss> SharedMisses::all() {
    const std::scoped_lock lock(m_mutex);
    if (m_bucket.is_up()) {
        read_changed();
    }
    const std::scoped_lock unwritten(m_unwritten_mutex);
    auto misses = m_unwritten;
    for (const auto& [key, list] : m_lists) {
        misses.insert(misses.end(), list.misses.begin(), list.misses.end());
    }
    return misses;
}

void SharedMisses::clear() {
    const auto objects = list_miss_lists(m_bucket);
    for_each_at_once(objects, [this](const Object& object) { m_bucket.remove(object.key); });
}

void SharedMisses::merge_lists(http::Time before) {
    auto objects = list_miss_lists(m_bucket);
    std::erase_if(objects, [&](const Object& object) { return object.modified >= before; });
    if (objects.size() < 2) {
        return;
    }
    for (const auto& object : objects) {
        add(read_misses(m_bucket, object.key));
    }
    flush();
    for_each_at_once(objects, [this](const Object& object) {
        if (const auto now = m_bucket.stat(object.key); now && now->version == object.version) {
            m_bucket.remove(object.key);
        }
    });
}

} // namespace mirror::bucket
