#include "interpreter.hpp"

// What a setup.py gives to setup().

namespace mirror::scan::python {
namespace {

/// The requirements in a list that may have several values.
struct Listed {
    explicit Listed(const Value& value) {
        std::map<std::string, std::size_t> counts;
        for (const auto& one : value) {
            is_whole &= one.datum.kind == Datum::Kind::list || is_known(one.datum.text);
            for (const auto& item :
                 one.datum.kind == Datum::Kind::list ? *one.datum.items : std::vector<Item>()) {
                for (const auto& text : item.value) {
                    is_whole &= !starts_with_hole(text.datum.text);
                    // Where only a version is unknown, any will do.
                    const auto& line = text.datum.text;
                    counts[is_known(line) ? line : line.substr(0, line.find_first_of(" <>=!~;"))] +=
                        item.value.size() == 1 ? 1 : 0;
                }
            }
        }
        for (const auto& [line, count] : counts) {
            if (is_known(line) && !line.empty()) {
                (count >= value.size() ? always : sometimes).push_back(line);
            }
        }
    }

    util::Strings always;
    util::Strings sometimes;
    bool is_whole = true;
};

void add_listed(Context& context, const Site& site, const Listed& listed, const std::string& group) {
    add_requirements(context, site, listed.always, group);
    const auto maybe = context.findings.assume_maybe();
    add_requirements(context, site, listed.sometimes, group);
}

} // namespace

void Interpreter::add_setup(const Arguments& arguments, const Site& site, Frame& frame) {
    const auto reached = m_context.findings.assume(frame.scope.ways());
    for (const auto& argument : arguments) {
        const auto& keyword = argument.keyword;
        if (keyword == "install_requires" || keyword == "setup_requires") {
            const Listed listed(argument.value);
            add_listed(m_context, site, listed, {});
            if (!listed.is_whole &&
                !m_context.sources.has(join_paths(folder_of(site.path), "requirements.txt"))) {
                m_context.findings.add_problem(site, "cannot resolve all of " + keyword);
            }
        }
        const auto& first = argument.value.empty() ? Datum() : argument.value[0].datum;
        for (const auto& [key, value] :
             first.kind == Datum::Kind::dict ? *first.items : std::vector<Item>()) {
            if (keyword == "extras_require" && util::is_word(key, "_-.")) {
                add_listed(m_context, site, Listed(value), m_context.build != nullptr ? key : "");
            } else if (keyword == "cmdclass" && m_context.build != nullptr &&
                       mentions(key, {"build", "install", "wheel", "egg_info"})) {
                for (const auto* method : {"initialize_options", "finalize_options", "run",
                                           "build_extensions", "build_extension"}) {
                    auto self = value;
                    follow(item_of(value, text_value(method), {}), {}, site, frame.scope, self);
                }
            }
        }
    }
}

} // namespace mirror::scan::python
