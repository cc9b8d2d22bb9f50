#include "mirror/ecosystems/pypi/simple_page.hpp"

#include "mirror/ecosystems/pypi/distribution.hpp"
#include "mirror/util/html.hpp"
#include "mirror/util/json.hpp"
#include "mirror/util/url.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <set>

namespace mirror::ecosystems::pypi {
namespace {

struct Tag {
    bool is_base = false;
    /// Each value as the page has it, with its quotes.
    std::map<std::string, std::string_view> written;

    std::string attribute(const std::string& name) const {
        const auto found = written.find(name);
        auto value = found != written.end() ? found->second : std::string_view();
        if (value.starts_with('"') || value.starts_with('\'')) {
            value = util::cut(value.substr(1), value.substr(0, 1)).before;
        }
        return util::unescape_html(value);
    }
};

/// Reads attributes up to the end of the tag, and leaves `html` there.
std::map<std::string, std::string_view> read_attributes(std::string_view& html) {
    const auto take = [&](std::size_t size) {
        const auto taken = html.substr(0, size);
        html.remove_prefix(taken.size());
        return taken;
    };
    std::map<std::string, std::string_view> attributes;
    for (html = util::trim(html); !html.empty() && html[0] != '>'; html = util::trim(html)) {
        auto& value = attributes[util::to_lower(take(html.find_first_of("=> \t\r\n")))] = {};
        html = util::trim(html);
        if (util::consume_prefix(html, "=")) {
            html = util::trim(html);
            const bool is_quoted = html.starts_with('"') || html.starts_with('\'');
            value = take(is_quoted ? std::min(html.find(html[0], 1), html.size()) + 1
                                   : html.find_first_of("> \t\r\n"));
        }
    }
    return attributes;
}

/// Reads the next <a> or <base>, and leaves `html` at its end.
std::optional<Tag> next_tag(std::string_view& html) {
    for (html = util::cut(html, "<").after; !html.empty(); html = util::cut(html, "<").after) {
        for (const std::string_view name : {"a", "base"}) {
            if (util::equal_ignoring_case(util::trim(html.substr(0, name.size() + 1)), name)) {
                html.remove_prefix(name.size());
                return Tag{name == "base", read_attributes(html)};
            }
        }
    }
    return std::nullopt;
}

std::vector<Link> parse_html(std::string_view html) {
    std::vector<Link> links;
    std::string base;
    while (const auto tag = next_tag(html)) {
        const auto link = tag->attribute("href");
        if (tag->is_base) {
            base = link;
            continue;
        }
        const auto href = util::cut(link, "#");
        const auto digest = util::cut(href.after, "=");
        links.push_back({util::percent_decode(util::split(util::cut(href.before, "?").before, '/').back()),
                         std::string(href.before),
                         {{std::string(digest.before), std::string(digest.after)}},
                         {{k_requires_python, tag->attribute("data-requires-python")},
                          {k_upload_time, tag->attribute("data-upload-time")}},
                         base});
        if (tag->written.contains("data-yanked")) {
            const auto reason = tag->attribute("data-yanked");
            links.back().attributes[k_yanked] = reason.empty() ? k_no_reason : reason;
        }
    }
    return links;
}

std::optional<std::string> relink_html(std::string_view html, const FetchedPage& page) {
    std::string relinked;
    auto base = page.url;
    auto rest = html;
    while (const auto tag = next_tag(rest)) {
        const auto link = tag->attribute("href");
        if (const auto path = FetchedPage{base, page.request}.path_for(link)) {
            const auto old = tag->written.at("href");
            const auto start = static_cast<std::size_t>(old.data() - html.data());
            relinked += fmt::format("{}\"{}\"", html.substr(0, start), util::escape_html(*path));
            html.remove_prefix(start + old.size());
        }
        if (tag->is_base) {
            base = page.url.resolve(link).value_or(base);
        }
    }
    return relinked.empty() ? std::nullopt : std::optional(std::move(relinked.append(html)));
}

std::optional<std::string> relink_json(std::string_view text, const FetchedPage& page) {
    auto whole = util::parse_json_object(text);
    const auto files = util::JsonFields(whole).objects("files");
    bool is_changed = false;
    for (std::size_t i = 0; i < files.size(); ++i) {
        if (const auto path = page.path_for(files[i].string("url"))) {
            whole.at("files").at(i).as_object()["url"] = *path;
            is_changed = true;
        }
    }
    return is_changed ? std::optional(util::compact_json(whole)) : std::nullopt;
}

std::string yanked_mark(const util::JsonFields& file) {
    if (file.has_string("yanked")) {
        return file.string("yanked");
    }
    return file.flag("yanked") ? k_no_reason : "";
}

std::vector<Link> parse_json(std::string_view text) {
    const auto page = util::parse_json_object(text);
    std::vector<Link> links;
    for (const auto& file : util::JsonFields(page).objects("files")) {
        links.push_back({file.string("filename"),
                         std::string(util::cut(file.string("url"), "#").before),
                         file.string_map("hashes"),
                         {{k_requires_python, file.string("requires-python")},
                          {k_upload_time, file.string("upload-time")},
                          {k_yanked, yanked_mark(file)}}});
    }
    return links;
}

/// The link's attributes that have a value, under the names that pages give them.
std::map<std::string, std::string> facts_of(const Link& link) {
    std::map<std::string, std::string> facts;
    for (const auto* key : {k_requires_python, k_upload_time, k_yanked}) {
        if (const auto found = link.attributes.find(key);
            found != link.attributes.end() && !found->second.empty()) {
            facts[util::replace_all(key, "_", "-")] = found->second;
        }
    }
    if (is_wheel(link.filename)) {
        facts["core-metadata"] = k_no_reason;
    }
    return facts;
}

std::string render_json(const std::string& project, const std::vector<Link>& links) {
    util::json::array files;
    std::set<std::string> versions;
    for (const auto& link : links) {
        util::json::object file = {{"filename", link.filename},
                                   {"url", link.url},
                                   {"hashes", util::to_json(link.digests)},
                                   {"size", link.size}};
        for (const auto& [name, value] : facts_of(link)) {
            const bool is_flag = value == k_no_reason && (name == k_yanked || name == "core-metadata");
            file[name] = is_flag ? util::json::value(true) : util::json::value(value);
        }
        files.push_back(std::move(file));
        if (const auto name = Filename::parse(link.filename)) {
            versions.insert(name->version);
        }
    }
    return util::compact_json(
        util::json::object{{"meta", util::json::object{{"api-version", "1.1"}}},
                           {"name", project},
                           {"versions", util::to_json(util::Strings(versions.begin(), versions.end()))},
                           {"files", std::move(files)}});
}

std::string render_html(const std::string& project, const std::vector<Link>& links) {
    auto html =
        fmt::format("<!DOCTYPE html>\n<html>\n<head><meta name=\"pypi:repository-version\" content=\"1.0\">"
                    "<title>Links for {}</title></head>\n<body>\n",
                    util::escape_html(project));
    for (const auto& link : links) {
        html +=
            fmt::format("<a href=\"{}#sha256={}\"", util::escape_html(link.url), link.digests.at("sha256"));
        for (const auto& [name, value] : facts_of(link)) {
            html += fmt::format(" data-{}=\"{}\"", name,
                                name == k_yanked && value == k_no_reason ? "" : util::escape_html(value));
        }
        html += fmt::format(">{}</a><br>\n", util::escape_html(link.filename));
    }
    return html + "</body>\n</html>\n";
}

} // namespace

std::optional<util::Url> Link::target_from(const util::Url& page) const {
    auto target = page.resolve(base).value_or(page).resolve(url);
    return target && target->is_http() ? target : std::nullopt;
}

std::vector<Link> parse_page(std::string_view page) {
    auto links = util::trim(page).starts_with('{') ? parse_json(page) : parse_html(page);
    for (auto& link : links) {
        for (auto& digest : link.digests) {
            digest.second = util::to_lower(digest.second);
        }
        std::erase_if(link.digests, [](const auto& digest) {
            return digest.second.empty() ||
                   !util::is_lower_hex(digest.second, util::digest_length(digest.first));
        });
    }
    return links;
}

std::optional<std::string> relink_page(std::string_view text, const FetchedPage& page) {
    return util::trim(text).starts_with('{') ? relink_json(text, page) : relink_html(text, page);
}

std::string_view negotiate_page_type(std::string_view accept) {
    std::string_view best = "text/html";
    double best_quality = 0;
    for (const auto offer : util::split(accept, ',')) {
        const auto halves = util::cut(offer, ";");
        const auto type = util::replace_all(util::trim(halves.before), ".latest+", ".v1+");
        const auto weight = util::cut(halves.after, "q=");
        const double quality = weight.found ? std::strtod(std::string(weight.after).c_str(), nullptr) : 1;
        for (const auto known : {k_json_page_type, k_html_page_type, std::string_view("text/html")}) {
            if (type == known && quality > best_quality) {
                best = known;
                best_quality = quality;
            }
        }
    }
    return best;
}

std::string render_page(std::string_view type, const std::string& project, const std::vector<Link>& links) {
    return type == k_json_page_type ? render_json(project, links) : render_html(project, links);
}

} // namespace mirror::ecosystems::pypi
