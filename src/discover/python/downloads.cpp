#include "downloads.hpp"

#include "mirror/util/digest.hpp"
#include "programs.hpp"

namespace mirror::discover::python {
namespace {

using Kind = Datum::Kind;
using Chosen = std::vector<const Argument*>;

bool mentions(std::string_view name, std::initializer_list<std::string_view> parts) {
    const auto lower = util::to_lower(name);
    return std::any_of(parts.begin(), parts.end(), [&](auto part) { return util::contains(lower, part); });
}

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

/// Takes HEX, ALGORITHM:HEX, and Bazel's ALGORITHM-BASE64. Anything else stays as it is.
std::string digest_in(const std::string& text) {
    const auto separator = text.find_first_of(":=-");
    if (separator == std::string::npos || !is_known(text) ||
        util::digest_length(util::to_lower(text.substr(0, separator))) == 0) {
        return text;
    }
    const auto rest = text.substr(separator + 1);
    return text[separator] == '-' ? util::to_hex(util::from_base64(rest)) : rest;
}

template <typename Test>
bool may_be(const Value& value, Test test) {
    return std::any_of(value.begin(), value.end(), [&](const auto& one) { return test(one.datum); });
}

bool holds_url(const Argument& argument) {
    const auto is_url = [](const Datum& datum) { return looks_like_url(datum.text); };
    return may_be(argument.value, [&](const Datum& datum) {
        return datum.kind != Kind::list
                   ? is_url(datum)
                   : std::any_of(datum.items->begin(), datum.items->end(),
                                 [&](const auto& item) { return may_be(item.value, is_url); });
    });
}

/// A commit id looks like a SHA-1, and a key like anything, so the name has a say.
bool holds_digest(const Argument& argument) {
    const auto& name = name_of(argument);
    return may_be(argument.value, [&](const Datum& datum) {
        const auto algorithm = algorithm_of(digest_in(datum.text));
        return !algorithm.empty() &&
               (is_named_pin(name) ||
                (algorithm != "sha1" && !mentions(name, {"commit", "rev", "key", "token", "id", "tag",
                                                         "version", "secret", "name", "prefix"})));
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

Chosen pins_among(const Arguments& arguments) {
    auto exact = chosen_by(arguments, [](const auto& one) {
        return util::digest_length(one.keyword) != 0 || one.keyword == "integrity";
    });
    return !exact.empty() ? exact : chosen_by(arguments, [](const auto& one) {
        return holds_digest(one) || is_named_pin(name_of(one));
    });
}

bool names_file(std::string_view url) {
    const auto path = util::cut(util::cut(util::cut(url, "://").after, "?").before, "/").after;
    return util::contains(path.substr(path.rfind('/') + 1), ".");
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
            for (const auto& item :
                 datum->kind == Kind::list ? *datum->items : std::vector<Item>{{{}, value_of(*datum)}}) {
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
        for (auto& text : texts) {
            text += text.ends_with('/') ? hole("a file name") : "";
        }
        const bool is_pinned = std::any_of(checksums.begin(), checksums.end(), [](const auto& one) {
            return !algorithm_of(digest_in(one.text)).empty();
        });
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
        if (urls.size() == 1 && ref != names.end()) {
            findings.add_repository(site, urls[0], ref->text, !wanted.empty());
        }
    });
}

/// For os.system, subprocess and the like.
void add_program(Findings& findings, const Site& site, const Argument& command) {
    for_each_way({&command}, {}, [&](const util::Strings& texts, const std::vector<Datum>&) {
        const auto lines =
            texts.size() == 1 ? util::replace_all(util::replace_all(texts[0], "&&", ";"), "|", ";") : "";
        for (const auto line : util::split(lines, ';')) {
            add_command_line(findings, site,
                             texts.size() == 1
                                 ? util::words(util::replace_all(util::replace_all(line, "\"", ""), "'", ""))
                                 : texts);
        }
    });
}

/// "cub" for CUB_URL and for cub_md5sum; nothing unless the name ends with one of `endings`.
std::optional<std::string> stem_of(std::string_view name, std::initializer_list<std::string_view> endings) {
    const auto lower = util::to_lower(name);
    for (const auto ending : endings) {
        if (std::string_view stem = lower; util::consume_suffix(stem, ending)) {
            util::consume_prefix(stem, "self.");
            return util::replace_all(stem, "_", "");
        }
    }
    return std::nullopt;
}

bool is_file_url(const Argument& argument) {
    return may_be(argument.value,
                  [](const Datum& datum) { return looks_like_url(datum.text) && names_file(datum.text); });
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

void add_call(Findings& findings, const Site& site, std::string_view callee, const Arguments& arguments,
              bool is_starlark) {
    if (arguments.empty()) {
        return;
    }
    const std::string name(callee.substr(callee.rfind('.') + 1));
    if (util::has({"system", "run", "call", "check_call", "check_output", "Popen", "execute"}, name) ||
        mentions(name, {"cmd", "shell"})) {
        add_program(findings, site, arguments[0]);
    }
    if (is_starlark) {
        add_repository(findings, site, arguments);
    }
    auto urls = chosen_by(arguments, is_named_url);
    const bool is_rule = is_starlark && !urls.empty() && name != "format";
    urls = urls.empty() ? chosen_by(arguments, holds_url) : urls;
    const auto pins = pins_among(arguments);
    const bool downloads =
        mentions(name, {"download", "urlretrieve", "wget", "get_file", "_from_url", "load_url"});
    if (urls.empty() && (name == "urlretrieve" || (downloads && mentions(name_of(arguments[0]), {"url"})))) {
        urls = {arguments.data()};
    }
    if (urls.empty() || mentions(name, {"format", "print"})) {
        return;
    }

    const bool is_pinned =
        std::any_of(pins.begin(), pins.end(), [](const auto* pin) { return holds_digest(*pin); });
    const bool opens_file = (name == "urlopen" || callee == "requests.get") && is_file_url(*urls[0]);
    if (is_rule || ((is_pinned || downloads || opens_file) && urls.size() == 1)) {
        add_files(findings, site, urls, pins, is_starlark ? Mirrors::always : Mirrors::if_pinned);
    } else if (is_pinned || downloads) {
        findings.add_problem(site, "cannot tell which of several URLs this call downloads");
    }
}

void add_record(Findings& findings, const Site& site, const Arguments& fields) {
    const auto pins = chosen_by(fields, holds_digest);
    for (const auto* pin : pins) {
        if (const Argument key = {{}, text_value(pin->keyword)}; is_file_url(key)) {
            add_files(findings, site, {&key}, {pin}, Mirrors::if_pinned);
        }
    }
    const auto named = chosen_by(fields, is_named_url);
    const auto urls = named.empty() ? chosen_by(fields, holds_url) : named;
    if (urls.size() == 1 && pins.size() == 1 &&
        (is_file_url(*urls[0]) || (!named.empty() && holds_url(*urls[0])))) {
        add_files(findings, site, urls, pins, Mirrors::if_pinned);
    }
}

void add_named_pairs(Findings& findings, const std::string& path, const Arguments& variables,
                     const std::map<std::string, int>& lines) {
    const auto url_stem = [](const Argument& one) { return stem_of(one.variable, {"download_url", "url"}); };
    const auto urls = chosen_by(variables, [&](const auto& one) {
        return url_stem(one) && is_file_url(one) && lines.contains(one.variable);
    });
    const auto pins =
        chosen_by(variables, [](const auto& one) { return is_named_pin(one.variable) && holds_digest(one); });
    for (const auto* url : urls) {
        for (const auto* pin : pins) {
            const auto stem = stem_of(pin->variable, {"md5", "md5sum", "sha1", "sha256", "sha256sum",
                                                      "sha512", "checksum", "hash"});
            const bool are_alone = urls.size() == 1 && pins.size() == 1 && url_stem(*url)->empty();
            if (are_alone || stem == url_stem(*url)) {
                add_files(findings, {path, lines.at(url->variable)}, {url}, {pin}, Mirrors::if_pinned);
            }
        }
    }
}

} // namespace mirror::discover::python
