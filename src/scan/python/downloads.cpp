#include "interpreter.hpp"
#include "mirror/util/digest.hpp"

#include <span>

namespace mirror::scan::python {
namespace {

using Selection = std::vector<const Argument*>;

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

bool holds_url(const Argument& argument) {
    const auto is_url = [](const std::string& text) {
        return looks_like_url(text) && !util::contains(util::trim(text), " ");
    };
    const auto item_is_url = [&](const Item& item) { return may_be(item.value, is_url); };
    return std::ranges::any_of(argument.value, [&](const Alternative& one) {
        return one.datum.kind == Datum::Kind::list ? std::ranges::any_of(*one.datum.items, item_is_url)
                                                   : is_url(one.datum.text);
    });
}

bool is_file_url(const Argument& argument) {
    return may_be(argument.value, [](const auto& text) { return looks_like_url(text) && names_file(text); });
}

/// Commit ids and keys look like digests, so the name counts too. `url` is the one beside it, if known.
bool holds_digest(const Argument& argument, std::string_view url = {}) {
    const auto& name = name_of(argument);
    return may_be(argument.value, [&](const std::string& text) {
        if (!is_checksum(text)) {
            return false;
        }
        return is_named_pin(name) ||
               (!may_be_commit(text, url) && !mentions(name, {"commit", "rev", "key", "token", "id", "tag",
                                                              "version", "secret", "name", "prefix"}));
    });
}

template <typename Test>
Selection select_if(const Arguments& arguments, Test test) {
    Selection chosen;
    for (const auto& argument : arguments) {
        if (test(argument)) {
            chosen.push_back(&argument);
        }
    }
    return chosen;
}

/// The arguments that hold a checksum of the file that `urls` name.
Selection digests_for(const Selection& urls, const Arguments& arguments) {
    const auto url = urls.size() == 1 ? only_text(urls[0]->value).value_or("") : "";
    return select_if(arguments, [&](const auto& one) {
        return holds_digest(one, url) && !is_side_file_name(one.keyword);
    });
}

/// Like `digests_for`, but also the arguments that are named as checksums and have unknown values.
Selection pins_for(const Selection& urls, const Arguments& arguments) {
    auto exact = select_if(arguments, [](const auto& one) {
        return util::digest_length(one.keyword) != 0 || one.keyword == "integrity";
    });
    const auto digests = digests_for(urls, arguments);
    return !exact.empty() ? exact : select_if(arguments, [&](const auto& one) {
        return std::ranges::count(digests, &one) != 0 ||
               (is_named_pin(name_of(one)) && !is_side_file_name(one.keyword));
    });
}

/// Calls `visit` for each combination, with the texts of `first` (lists flattened) and the data of `second`.
void for_each_way(const Selection& first, const Selection& second,
                  const std::function<void(const util::Strings&, const std::vector<Datum>&)>& visit) {
    auto values = mapped(first, &Argument::value);
    append(values, mapped(second, &Argument::value));
    for (const auto& way : combinations(values)) {
        std::vector<Value> elements = {{{way.guard, {}}}}; // The first element only carries the guard.
        for (const auto& datum : std::span(way.data).first(first.size())) {
            if (datum.kind == Datum::Kind::list) {
                append(elements, mapped(*datum.items, &Item::value));
            } else {
                elements.push_back(datum.kind == Datum::Kind::function ? hole_value("a function")
                                                                       : value_of(datum));
            }
        }
        for (const auto& spread : combinations(elements)) {
            visit(tail(mapped(spread.data, &Datum::text), 1), tail(way.data, first.size()));
        }
    }
}

enum class Mirrors { if_pinned, always };

void add_files(Findings& findings, const Site& site, const Selection& urls, const Selection& pins,
               Mirrors mirrors) {
    for_each_way(urls, pins, [&](util::Strings texts, const std::vector<Datum>& checksums) {
        texts = as_file_urls(std::move(texts));
        const bool is_pinned = std::ranges::any_of(checksums, is_checksum, &Datum::text);
        std::vector<util::Strings> files = {texts};
        if (!is_pinned && mirrors == Mirrors::if_pinned) {
            files = mapped(texts, [](const auto& text) { return util::Strings{text}; });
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
    const auto remote = select_if(arguments, [](const auto& one) { return one.keyword == "remote"; });
    const auto refs = select_if(arguments, [](const auto& one) {
        return util::has({"commit", "tag", "branch"}, one.keyword);
    });
    const auto wanted = select_if(arguments, [](const auto& one) {
        return one.keyword.ends_with("init_submodules") && one.variable != "False";
    });
    for_each_way(remote, refs, [&](const util::Strings& urls, const std::vector<Datum>& names) {
        const auto ref = std::ranges::find_if(names, [](const auto& name) { return !name.text.empty(); });
        if (urls.size() == 1 && (ref != names.end() || urls[0].ends_with(".git"))) {
            findings.add_repository(site, urls[0], ref != names.end() ? ref->text : "", !wanted.empty());
        }
    });
}

/// For os.system, subprocess and the like.
void add_program(Context& context, const Site& site, const Argument& command) {
    for_each_way({&command}, {}, [&](const util::Strings& texts, const std::vector<Datum>&) {
        read_command_line(context, site, texts.size() == 1 ? util::Strings{"sh", "-c", texts[0]} : texts);
    });
}

/// Adds pairs such as jar_urls and jar_sha256, and returns the other arguments.
Arguments add_prefixed_pairs(Findings& findings, const Site& site, const Arguments& arguments) {
    const auto urls = select_if(arguments, [](const auto& one) {
        return is_named_url(one) || (holds_url(one) && is_url_name(one.keyword));
    });
    if (std::ranges::all_of(urls, [](const auto* url) { return is_named_url(*url); })) {
        return arguments;
    }
    const auto pins = select_if(
        arguments, [](const auto& one) { return holds_digest(one) && is_checksum_name(one.keyword); });
    std::set<const Argument*> paired;
    for (const auto& [url, pin] :
         pair_names(mapped(urls, &Argument::keyword), mapped(pins, &Argument::keyword))) {
        if (!is_named_url(*urls[url]) && std::ranges::all_of(urls_among({*urls[url]}), names_file)) {
            add_files(findings, site, {urls[url]}, {pins[pin]}, Mirrors::if_pinned);
            paired.insert({urls[url], pins[pin]});
        }
    }
    return filtered(arguments, [&](const auto& one) { return !paired.contains(&one); });
}

/// For a rule's dicts of further files, such as remote_file_urls with remote_file_integrity, or
/// remote_patches.
void add_dicts_of_urls(Findings& findings, const Site& site, const Arguments& arguments) {
    const auto dicts = select_if(arguments, [](const auto& one) {
        return one.value.size() == 1 && one.value[0].datum.kind == Datum::Kind::dict;
    });
    for (const auto* dict : dicts) {
        const bool is_wanted = is_url_name(dict->keyword) || dict->keyword.starts_with("remote_");
        for (const auto& item :
             is_wanted ? std::span(*dict->value[0].datum.items) : std::span<const Item>()) {
            const Argument urls = {{}, looks_like_url(item.key) ? text_value(item.key) : item.value};
            Argument pin = {"checksum", looks_like_url(item.key) ? item.value : text_value("")};
            for (const auto* other : dicts) {
                const auto* digest =
                    is_checksum_name(other->keyword) ? find_item(other->value[0].datum, item.key) : nullptr;
                pin.value = digest != nullptr ? *digest : pin.value;
            }
            if (holds_url(urls) && (dict->keyword.starts_with("remote_") ||
                                    std::ranges::all_of(urls_among({urls}), names_file))) {
                add_files(findings, site, {&urls}, {&pin}, Mirrors::always);
            }
        }
    }
}

/// A call such as requests.get often talks to an API, so it counts only if its URL names a file.
bool reads_file(std::string_view name, const Argument& url) {
    const bool has_unknown_name =
        may_be(url.value, [](const auto& text) { return starts_with_hole(last_segment(text)); });
    if (name == "urlopen" || mentions(name, {"fetch"})) {
        return is_file_url(url) || (name == "urlopen" && has_unknown_name);
    }
    return (name == "get" || name == "stream") && is_file_url(url);
}

/// True if all the pins use different algorithms, so that they can belong to one file.
bool differ_in_kind(const Selection& pins) {
    std::set<std::string> algorithms;
    return std::ranges::all_of(pins, [&](const auto* pin) {
        return algorithms.insert(algorithm_of(digest_in(pin->value[0].datum.text))).second;
    });
}

} // namespace

util::Strings urls_among(const Arguments& arguments) {
    util::Strings urls;
    for (const auto* argument : select_if(arguments, holds_url)) {
        for_each_way({argument}, {}, [&](const util::Strings& texts, const std::vector<Datum>&) {
            append(urls, filtered(texts, looks_like_url));
        });
    }
    return urls;
}

bool runs_program(std::string_view callee) {
    return util::has(
               {"system", "run", "call", "check_call", "check_output", "Popen", "popen", "execute", "spawn"},
               callee) ||
           mentions(callee, {"cmd", "command", "shell"});
}

void add_call(Context& context, const Site& site, std::string_view callee, Arguments arguments,
              bool is_starlark) {
    auto& findings = context.findings;
    const auto name = callee.substr(callee.rfind('.') + 1);
    if (mentions(name, {"format", "print"})) {
        return;
    }
    arguments = add_prefixed_pairs(findings, site, arguments);
    if (arguments.empty()) {
        return;
    }
    if (runs_program(name)) {
        add_program(context, site, arguments[0]);
    }
    if (is_starlark) {
        add_repository(findings, site, arguments);
        add_dicts_of_urls(findings, site, arguments);
    } else if (name == "clone_from") {
        const auto branch = select_if(arguments, [](const auto& one) { return one.keyword == "branch"; });
        for_each_way(
            {arguments.data()}, branch, [&](const util::Strings& urls, const std::vector<Datum>& refs) {
                findings.add_repository(site, util::join(urls, " "), refs.empty() ? "" : refs[0].text, false);
            });
    }

    auto urls = select_if(arguments, is_named_url);
    const bool is_rule = is_starlark && !urls.empty();
    const bool downloads =
        mentions(name, {"download", "urlretrieve", "wget", "get_file", "_from_url", "load_url"});
    urls = urls.empty() ? select_if(arguments, holds_url) : urls;
    // Outside a build, most calls of urlopen with an unknown URL are not for a download.
    const bool takes_url = name == "urlretrieve" || (name == "urlopen" && context.build != nullptr);
    if (urls.empty() && (takes_url || (downloads && mentions(name_of(arguments[0]), {"url"})))) {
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
    const auto only_for_pins = findings.assume({}); // A build downloads a row only if a call takes it.
    for (const auto& field : all_fields) {
        const Argument key = {{}, text_value(field.keyword)};
        if (is_file_url(key) && holds_digest({{}, field.value}, field.keyword)) {
            add_files(findings, site, {&key}, {&field}, Mirrors::if_pinned);
        } else if (holds_digest(key) && holds_url(field)) {
            add_files(findings, site, {&field}, {&key}, Mirrors::if_pinned);
        }
    }
    const auto fields = add_prefixed_pairs(findings, site, all_fields);
    const auto named = select_if(fields, is_named_url);
    const auto urls = named.empty() ? select_if(fields, holds_url) : named;
    if (urls.size() > 1 && is_file_url(*urls[0]) && !digests_for(urls, fields).empty()) {
        findings.add_problem(site, "cannot tell which checksum here belongs to which URL");
    }
    if (const auto pins = urls.empty() ? digests_for(urls, fields) : Selection(); pins.size() == 1) {
        const auto digest = digest_in(only_text(pins[0]->value).value_or(""));
        for (const auto& field : fields) {
            if (const auto text = only_text(field.value); text && !algorithm_of(digest).empty()) {
                findings.add_row(site.path, last_segment(*text), digest);
            }
        }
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
