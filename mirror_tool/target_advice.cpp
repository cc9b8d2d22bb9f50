#include "target_advice.hpp"

#include "mirror/address/secrets.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

bool looks_like_path(const std::string& target) {
    return target.find_first_of("./~") == 0 ||
           std::ranges::any_of(util::words("toml txt in lock yml yaml json sum mirror"),
                               [&](const auto& extension) { return target.ends_with('.' + extension); });
}

std::string advice_for_command(const util::Strings& words) {
    util::Strings quoted;
    std::ranges::transform(words, std::back_inserter(quoted), util::shell_quote);
    return "To bundle what a command downloads: mirror record -o NAME.mirror -- " +
           address::redact_text(util::join(quoted, " "));
}

std::string advice_for_requirement(const std::string& requirement, const std::string& name) {
    return fmt::format("For a Python package: echo {0} > {1} && mirror pack {1}\n"
                       "  Or list it in a manifest, under [[pip]], [[conda]], [[apt]], [[npm]] or [[cargo]].",
                       util::shell_quote(requirement), name + "-requirements.txt");
}

} // namespace

std::string advice_for_target(const std::string& target, const util::Strings& targets) {
    const auto words = targets.size() == 1 ? util::words(target) : targets;
    if (words.size() > 1 && util::has({"install", "download", "clone", "pull", "sync", "ci"}, words[1])) {
        return advice_for_command(words);
    }
    if (target.empty() || looks_like_path(target)) {
        return {};
    }
    const auto digest = util::cut(target, "@sha256:");
    if (util::is_word(digest.before, "-_./:") && (digest.found || util::contains(target, ":"))) {
        return "For an image: mirror pack docker://" + util::shell_quote(target);
    }
    const auto name = target.substr(0, target.find_first_of("=<>!~[;@ ", 1));
    const auto owner = util::cut(name, "/");
    if (owner.found && util::is_word(name, "-_./") && util::is_word(target, "-_./@")) {
        return util::contains(owner.before, ".")
                   ? fmt::format("For a URL: mirror pack https://{}\n  For an image: mirror pack docker://{}",
                                 target, name)
                   : fmt::format("For a model: mirror pack https://huggingface.co/{0}\n"
                                 "  For a repository: mirror pack https://github.com/{0}\n"
                                 "  For an image: mirror pack docker://{1}",
                                 target, util::to_lower(name));
    }
    if (util::contains(target, "@")) {
        return util::is_word(target, "-_./@^~")
                   ? "For a package of npm, pack a package-lock.json that has it, or "
                     "list it in a manifest under [[npm]]."
                   : "";
    }
    if (!util::is_word(name, "-_.")) {
        return {};
    }
    const bool is_conda_pin = util::contains(target, "=") &&
                              target.find_first_of("<>!~") == std::string::npos &&
                              !util::contains(target, "==");
    return advice_for_requirement(is_conda_pin ? util::replace_all(target, "=", "==") : target, name) +
           (name == target ? "\n  For an image: mirror pack docker://" + util::to_lower(name) : "");
}

} // namespace mirror::tool
