#include "interpreter.hpp"
#include "mirror/util/json.hpp"

#include <boost/json/parse.hpp>

// Tables that Python code reads from the tree's files. An open file is the list of its lines, which also has
// its whole text.

namespace mirror::scan::python {
namespace {

std::optional<std::string> data_at(Context& context, const Site& site, const Value& written) {
    constexpr std::size_t k_longest_path = 256;
    if (written.size() != 1 || written[0].datum.text.size() > k_longest_path) {
        return std::nullopt;
    }
    const auto name = without_own_folder(written[0].datum.text);
    if (!util::has({".json", ".txt", ".in", ".list", ".csv", ""}, util::Path(name).extension().string()) ||
        !is_known(name)) {
        return std::nullopt;
    }
    for (const auto& folder : {folder_of(site.path), Sources::root_of(site.path)}) {
        const auto path = Disk::source_at(join_paths(Disk::path_of(folder), name));
        if (path && context.sources.has(*path)) {
            auto data = context.text_of(*path);
            context.step(site.line, data.size() / 32);
            return data;
        }
    }
    return std::nullopt;
}

Value as_open_file(const std::string& text) {
    std::string_view lines = text;
    util::consume_suffix(lines, "\n");
    const auto as_item = [](auto line) { return Item{{}, text_value(std::string(line) + '\n')}; };
    auto file = container(Datum::Kind::list, mapped(util::split(lines, '\n'), as_item));
    file[0].datum.text = file[0].datum.items ? text_value(text)[0].datum.text : file[0].datum.text;
    return file;
}

Value from_json(const util::json::value& value, Findings& findings, const Site& site) {
    if (value.is_string()) {
        return text_value(std::string(value.as_string()));
    }
    if (!value.is_structured()) {
        return value.is_null()   ? none_value()
               : value.is_bool() ? number_value(value.as_bool() ? 1 : 0)
                                 : value_of({Datum::Kind::number, util::compact_json(value)});
    }
    Arguments fields;
    if (value.is_array()) {
        for (const auto& element : value.as_array()) {
            fields.push_back({{}, from_json(element, findings, site)});
        }
    } else {
        for (const auto& member : value.as_object()) {
            fields.push_back({member.key(), from_json(member.value(), findings, site)});
        }
    }
    add_record(findings, site, fields);
    return container(value.is_array() ? Datum::Kind::list : Datum::Kind::dict,
                     mapped(fields, [](const Argument& field) {
                         return Item{field.keyword, field.value};
                     }));
}

} // namespace

std::optional<Value> read_file(Context& context, const Site& site, const std::string& name,
                               const Value& object, const Arguments& arguments) {
    const auto first = arguments.empty() ? Value() : arguments[0].value;
    const bool is_opened = name == "open" || name == "io.open";
    if (is_opened || name.ends_with(".open") || name.ends_with(".read_text")) {
        const auto text = data_at(context, site, is_opened ? first : object);
        return text ? std::optional(name.ends_with("open") ? as_open_file(*text) : text_value(*text))
                    : std::nullopt;
    }
    if (object.size() == 1 && object[0].datum.items && !object[0].datum.text.empty()) {
        return name.ends_with(".readlines") ? object
               : name.ends_with(".read")    ? std::optional(text_value(object[0].datum.text))
                                            : std::nullopt;
    }
    if ((name == "json.load" || name == "json.loads") && first.size() == 1) {
        context.step(site.line, first[0].datum.text.size() / 16);
        boost::system::error_code error;
        const auto document = util::json::parse(first[0].datum.text, error);
        return error ? std::nullopt : std::optional(from_json(document, context.findings, site));
    }
    return std::nullopt;
}

} // namespace mirror::scan::python
