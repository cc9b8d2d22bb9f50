#include "mirror/report/miss_json.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/utf8.hpp"

namespace mirror::report {
namespace {

using store::Miss;

std::string tamed(const std::string& text, std::size_t longest = 64) {
    return util::as_valid_utf8(util::printable(text).substr(0, longest));
}

std::string without_secrets(const std::string& text) {
    const auto url = util::Url::parse(text);
    if (!url) {
        return address::redact_text(text);
    }
    // What was cut must still look so.
    const auto whole = address::concealed(*url).str();
    return text.size() >= Miss::k_longest_text && whole.size() < Miss::k_longest_text
               ? whole + std::string(Miss::k_longest_text - whole.size(), '.')
               : whole;
}

} // namespace

util::json::object misses_json(const std::vector<Miss>& misses) {
    util::json::array list;
    for (const auto& miss : misses) {
        util::json::object item = {{"kind", miss.kind},
                                   {"url", util::as_valid_utf8(miss.url)},
                                   {"detail", util::as_valid_utf8(miss.detail)},
                                   {"count", miss.count},
                                   {"client", miss.client},
                                   {"last_seen", miss.last_seen}};
        if (miss.kind == Miss::k_package) {
            item["python"] = miss.python;
            item["platform"] = miss.platform;
            item["own_index"] = miss.own_index;
        }
        if (!miss.head.empty()) {
            item["head"] = miss.head;
        }
        list.push_back(std::move(item));
    }
    return {{"misses", std::move(list)}};
}

std::vector<Miss> parse_misses(std::string_view text) {
    const auto object = util::parse_json_object(text);
    const auto items = util::JsonFields(object).objects("misses");
    if (!object.contains("misses") || items.size() > store::MissList::k_capacity) {
        throw util::Error("it is not a list of misses");
    }
    std::vector<Miss> misses;
    misses.reserve(items.size());
    for (const auto& item : items) {
        misses.push_back(
            {tamed(item.string("kind")), tamed(without_secrets(item.string("url")), Miss::k_longest_text),
             tamed(item.string("detail"), Miss::k_longest_text),
             static_cast<std::int64_t>(std::min<std::uint64_t>(item.number("count"), 1ULL << 48U)),
             tamed(item.string("client")), tamed(item.string("last_seen")), tamed(item.string("python")),
             tamed(item.string("platform")), item.flag("own_index"), tamed(item.string("head"))});
    }
    return misses;
}

} // namespace mirror::report
