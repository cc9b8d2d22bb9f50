#include "downloads.hpp"

#include "mirror/util/digest.hpp"
#include "names.hpp"
#include "shell/reader.hpp"

namespace mirror::scan::python {
namespace {

using Chosen = std::vector<const Argument*>;

const std::string& name_of(const Argument& argument) {
    return argument.keyword.empty() ? argument.variable : argument.keyword;
}

bool is_named_url(const Argument& argument) {
    return util::has({"url", "urls", "uri"}, util::to_lower(argument.keyword));
}

bool is_named_pin(std::string_view name) {
    return mentions(name, {"md5", "sha1", "sha256", "sha512", "checksum", "hash", "digest", "integrity"}) &&
           !mentions(name, {"commit", "git_", "algo", "type", "check_", "verify"});
}

template <typename Test>
bool may_be(const Value& value, Test test) {
    return std::any_of(value.begin(), value.end(), [&](const auto& one) { return test(one.datum); });
}

bool holds_url(const Argument& argument) {
    const auto is_url = [](const Datum& datum) {
        return looks_like_url(datum.text) && !util::contains(util::trim(datum.text), " ");
    };
    return may_be(argument.value, [&](const Datum& datum) {
        return datum.kind != Datum::Kind::list
                   ? is_url(datum)
                   : std::any_of(datum.items->begin(), datum.items->end(),
                                 [&](const auto& item) { return may_be(item.value, is_url); });
    });
}

bool is_file_url(const Argument& argument) {
    return may_be(argument.value,
                  [](const Datum& datum) { return looks_like_url(datum.text) && names_file(datum.text); });
}

/// A commit id looks like a SHA-1, and a key like anything, so the name has a say. `url` is the one beside
/// it, if known.
bool holds_digest(const Argument& argument, std::string_view url = {}) {
    const auto& name = name_of(argument);
    return may_be(argument.value, [&](const Datum& datum) {
        if (!is_checksum(datum.text)) {
            return false;
        }
        return is_named_pin(name) || (!may_be_commit(datum.text, url) &&
                                      !mentions(name, {"commit", "rev", "key", "token", "id", "tag",
                                                       "version", "secret", "name", "prefix"}));
    });
}

template <typename Test>
Chosen chosen_by(const Arguments& arguments, Test test) {
    Chosen chosen;
    for (const auto& argument : arguments) {
        if (test(argument)) {
            chosen.push_back(&argument);
        }
    }
    return chosen;
}

/// Those that hold the checksum of the one file that `urls` name.
Chosen digests_for(const Chosen& urls, const Arguments& arguments) {
    const auto url = urls.size() == 1 ? only_text(urls[0]->value).value_or("") : "";
    return chosen_by(arguments, [&](const auto& one) {
        return holds_digest(one, url) && !speaks_of_accessory(one.keyword);
    });
}

/// The same, and those that are named for it though their values are not known.
Chosen pins_for(const Chosen& urls, const Arguments& arguments) {
    auto exact = chosen_by(arguments, [](const auto& one) {
        return util::digest_length(one.keyword) != 0 || one.keyword == "integrity";
    });
    const auto digests = digests_for(urls, arguments);
    return !exact.empty() ? exact : chosen_by(arguments, [&](const auto& one) {
        return std::ranges::count(digests, &one) != 0 ||
               (is_named_pin(name_of(one)) && !speaks_of_accessory(one.keyword));
    });
}

/// Calls `visit` with the texts that `first` come to, lists spread out, and with what `second` come to.
void for_each_way(const Chosen& first, const Chosen& second,
                  const std::function<void(const util::Strings&, const std::vector<Datum>&)>& visit) {
    std::vector<Value> values;
    for (const auto* chosen : {&first, &second}) {
        for (const auto* argument : *chosen) {
            values.push_back(argument->value);
        }
    }
    for (const auto& way : combinations(values)) {
        const auto middle = way.data.begin() + static_cast<std::ptrdiff_t>(first.size());
        std::vector<Value> elements = {{{way.guard, {}}}};
        for (auto datum = way.data.begin(); datum != middle; ++datum) {
            for (const auto& item : datum->kind == Datum::Kind::list
                                        ? *datum->items
                                        : std::vector<Item>{{{}, value_of(*datum)}}) {
                elements.push_back(item.value);
            }
        }
        for (const auto& spread : combinations(elements)) {
            util::Strings texts;
            std::for_each(spread.data.begin() + 1, spread.data.end(),
                          [&](const auto& datum) { texts.push_back(datum.text); });
            visit(texts, {middle, way.data.end()});
        }
    }
}

enum class Mirrors { if_pinned, always };

void add_files(Findings& findings, const Site& site, const Chosen& urls, const Chosen& pins,
               Mirrors mirrors) {
    for_each_way(urls, pins, [&](util::Strings texts, const std::vector<Datum>& checksums) {
        texts = as_file_urls(std::move(texts));
        const bool is_pinned = std::any_of(checksums.begin(), checksums.end(),
                                           [](const auto& one) { return is_checksum(one.text); });
        std::vector<util::Strings> files = {texts};
        if (!is_pinned && mirrors == Mirrors::if_pinned) {
            files.clear();
            std::for_each(texts.begin(), texts.end(), [&](const auto& text) { files.push_back({text}); });
        }
        for (const auto& file : files) {
            findings.add_file(site, file);
            for (const auto& checksum : checksums) {
                const auto digest = digest_in(checksum.text);
                findings.add_file(site, file, {{algorithm_of(digest), digest}});
            }
        }
    });
}

void add_repository(Findings& findings, const Site& site, const Arguments& arguments) {
    const auto remote = chosen_by(arguments, [](const auto& one) { return one.keyword == "remote"; });
    const auto refs = chosen_by(arguments, [](const auto& one) {
        return util::has({"commit", "tag", "branch"}, one.keyword);
    });
    const auto wanted = chosen_by(arguments, [](const auto& one) {
        return one.keyword.ends_with("init_submodules") && one.variable != "False";
    });
    for_each_way(remote, refs, [&](const util::Strings& urls, const std::vector<Datum>& names) {
        const auto ref =
            std::find_if(names.begin(), names.end(), [](const auto& name) { return !name.text.empty(); });
        if (urls.size() == 1 && (ref != names.end() || urls[0].ends_with(".git"))) {
            findings.add_repository(site, urls[0], ref != names.end() ? ref->text : "", !wanted.empty());
        }
    });
}

/// For os.system, subprocess and the like.
void add_program(Scanning& scanning, const Site& site, const Argument& command) {
    for_each_way({&command}, {}, [&](const util::Strings& texts, const std::vector<Datum>&) {
        if (texts.size() == 1) {
            read_shell_text(scanning, site, texts[0]);
        } else {
            read_command_line(scanning, site, texts);
        }
    });
}

util::Strings keywords_of(const Chosen& chosen) {
    util::Strings keywords(chosen.size());
    std::ranges::transform(chosen, keywords.begin(), &Argument::keyword);
    return keywords;
}

/// Adds pairs such as jar_urls and jar_sha256, and returns the other arguments.
Arguments add_prefixed_pairs(Findings& findings, const Site& site, const Arguments& arguments) {
    const auto urls = chosen_by(arguments, [](const auto& one) {
        return is_named_url(one) || (holds_url(one) && speaks_of_url(one.keyword));
    });
    if (std::ranges::all_of(urls, [](const auto* url) { return is_named_url(*url); })) {
        return arguments;
    }
    const auto pins = chosen_by(
        arguments, [](const auto& one) { return holds_digest(one) && speaks_of_checksum(one.keyword); });
    std::set<const Argument*> paired;
    for (const auto& [url, pin] : partners(keywords_of(urls), keywords_of(pins))) {
        if (!is_named_url(*urls[url]) && std::ranges::all_of(urls_among({*urls[url]}), names_file)) {
            add_files(findings, site, {urls[url]}, {pins[pin]}, Mirrors::if_pinned);
            paired.insert({urls[url], pins[pin]});
        }
    }
    Arguments rest;
    std::ranges::copy_if(arguments, std::back_inserter(rest),
                         [&](const auto& one) { return !paired.contains(&one); });
    return rest;
}

/// True for a call such as requests.get, which is as often about an API, if its URL is a file's.
bool reads_file(std::string_view name, const Argument& url) {
    const bool has_unknown_name =
        may_be(url.value, [](const Datum& datum) { return starts_with_hole(last_segment(datum.text)); });
    if (name == "urlopen" || mentions(name, {"fetch"})) {
        return is_file_url(url) || (name == "urlopen" && has_unknown_name);
    }
    return (name == "get" || name == "stream") && is_file_url(url);
}

/// True if no two are of one algorithm, so that they can all be about one file.
bool differ_in_kind(const Chosen& pins) {
    std::set<std::string> algorithms;
    return std::ranges::all_of(pins, [&](const auto* pin) {
        return algorithms.insert(algorithm_of(digest_in(pin->value[0].datum.text))).second;
    });
}

} // namespace

util::Strings urls_among(const Arguments& arguments) {
    util::Strings urls;
    for (const auto* argument : chosen_by(arguments, holds_url)) {
        for_each_way({argument}, {}, [&](const util::Strings& texts, const std::vector<Datum>&) {
            std::copy_if(texts.begin(), texts.end(), std::back_inserter(urls), looks_like_url);
        });
    }
    return urls;
}

void add_call(Scanning& scanning, const Site& site, std::string_view callee, Arguments arguments,
              bool is_starlark) {
    auto& findings = scanning.findings;
    const auto name = callee.substr(callee.rfind('.') + 1);
    if (mentions(name, {"format", "print"})) {
        return;
    }
    arguments = add_prefixed_pairs(findings, site, arguments);
    if (arguments.empty()) {
        return;
    }
    if (util::has({"system", "run", "call", "check_call", "check_output", "Popen", "popen", "execute"},
                  name) ||
        mentions(name, {"cmd", "command", "shell"})) {
        add_program(scanning, site, arguments[0]);
    }
    if (is_starlark) {
        add_repository(findings, site, arguments);
    } else if (name == "clone_from") {
        const auto branch = chosen_by(arguments, [](const auto& one) { return one.keyword == "branch"; });
        for_each_way(
            {arguments.data()}, branch, [&](const util::Strings& urls, const std::vector<Datum>& refs) {
                findings.add_repository(site, util::join(urls, " "), refs.empty() ? "" : refs[0].text, false);
            });
    }

    auto urls = chosen_by(arguments, is_named_url);
    const bool is_rule = is_starlark && !urls.empty();
    const bool downloads =
        mentions(name, {"download", "urlretrieve", "wget", "get_file", "_from_url", "load_url"});
    urls = urls.empty() ? chosen_by(arguments, holds_url) : urls;
    if (urls.empty() && (name == "urlretrieve" || (downloads && mentions(name_of(arguments[0]), {"url"})))) {
        urls = {arguments.data()};
    }
    if (urls.empty()) {
        return;
    }
    const bool is_wanted = downloads || !digests_for(urls, arguments).empty();
    // A dict's get has its key first, and a URL only as the default.
    const bool is_read = (name != "get" || urls[0] == arguments.data()) && reads_file(name, *urls[0]);
    if (is_rule || ((is_wanted || is_read) && urls.size() == 1)) {
        add_files(findings, site, urls, pins_for(urls, arguments),
                  is_starlark ? Mirrors::always : Mirrors::if_pinned);
    } else if (is_wanted) {
        findings.add_problem(site, "cannot tell which of several URLs this call downloads");
    }
}

void add_record(Findings& findings, const Site& site, const Arguments& all_fields) {
    for (const auto& field : all_fields) {
        const Argument key = {{}, text_value(field.keyword)};
        if (is_file_url(key) && holds_digest({{}, field.value}, field.keyword)) {
            add_files(findings, site, {&key}, {&field}, Mirrors::if_pinned);
        } else if (holds_digest(key) && holds_url(field)) {
            add_files(findings, site, {&field}, {&key}, Mirrors::if_pinned);
        }
    }
    const auto fields = add_prefixed_pairs(findings, site, all_fields);
    const auto named = chosen_by(fields, is_named_url);
    const auto urls = named.empty() ? chosen_by(fields, holds_url) : named;
    if (urls.size() > 1 && is_file_url(*urls[0]) && !digests_for(urls, fields).empty()) {
        findings.add_problem(site, "cannot tell which checksum here belongs to which URL");
    }
    if (urls.size() != 1 || !(named.empty() ? is_file_url(*urls[0]) : holds_url(*urls[0]))) {
        return;
    }
    if (const auto pins = digests_for(urls, fields); !pins.empty() && differ_in_kind(pins)) {
        add_files(findings, site, urls, pins, Mirrors::if_pinned);
    } else if (!pins.empty()) {
        findings.add_file(site, urls_among({*urls[0]}), {{"", hole("one of several")}});
    }
}

} // namespace mirror::scan::python
