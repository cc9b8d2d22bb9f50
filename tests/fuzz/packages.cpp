// The input is given to each reader of what lock files and package indexes hold.

#include "mirror/ecosystems/apt/sources.hpp"
#include "mirror/ecosystems/pypi/requirement.hpp"
#include "mirror/ecosystems/pypi/simple_page.hpp"
#include "mirror/ecosystems/pypi/version.hpp"
#include "mirror/util/json_picker.hpp"
#include "mirror/util/msgpack.hpp"
#include "mirror/util/yaml.hpp"
#include "targets.hpp"

namespace mirror::fuzz {
namespace {

namespace pypi = ecosystems::pypi;

void allow_refusal(const std::function<void()>& read) {
    try {
        read();
    } catch (const util::Error&) {
        return;
    }
}

void check_requirement(const std::string& text) {
    if (const auto version = pypi::Version::parse(text)) {
        require(version->satisfies("==" + text) && !version->satisfies("<" + text),
                "a version equals itself");
    }
    pypi::choose_files({text}, {"linux-x86_64", "3.9"});
    const auto requirement = pypi::Requirement::parse(text);
    if (!requirement) {
        return;
    }
    pypi::Location::parse(requirement->location);
    pypi::allows_python(requirement->specifiers, "3.9");
    allow_refusal([&] {
        pypi::may_apply(requirement->marker, {"linux-x86_64", "3.9"}, requirement->extras);
    });
    if (requirement->location.empty()) {
        const auto plain = requirement->str();
        require(util::is_word(plain, "-_.[],<>=!~*+") && util::is_alnum(plain[0]),
                "what a solver is given is no option, path or URL");
    }
}

} // namespace

void packages(std::string_view input) {
    for (const auto& line : pypi::parse_requirements_file(input)) {
        check_requirement(line.value);
        if (const auto source = ecosystems::apt::Source::parse(line.value)) {
            require(!util::contains(source->str(), "\n"), "an apt source stays on one line");
        }
    }
    allow_refusal([&] { pypi::parse_page(input); });
    allow_refusal([&] { util::parse_msgpack_map(input); });
    allow_refusal([&] {
        const auto top = util::YamlNode::parse(input, "file");
        for (const auto& key : top.keys()) {
            top[key].strings();
        }
    });
    allow_refusal([&] {
        const auto any = [](const std::string&) { return true; };
        const auto whole = util::pick_json_objects([&](const util::Sink& sink) { sink(input); }, any);
        const auto bytewise = [&](const util::Sink& sink) {
            std::ranges::for_each(input, [&](char c) { sink({&c, 1}); });
        };
        require(util::pick_json_objects(bytewise, any).size() == whole.size(), "JSON may come in any pieces");
    });
}

} // namespace mirror::fuzz

MIRROR_FUZZER(packages)
