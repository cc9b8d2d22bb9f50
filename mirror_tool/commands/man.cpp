#include "mirror/util/environment.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <array>
#include <csignal>
#include <span>
#include <utility>

namespace mirror::tool {
namespace {

struct Definition {
    const char* term;
    const char* text;
};

constexpr std::array k_terms = std::to_array<Definition>({
    {"manifest", "A TOML file that says what to fetch."},
    {"snapshot", "A named, pinned set of URLs and repositories in a store."},
    {"bundle", "One snapshot as a file, NAME.mirror."},
    {"store", "The folder that holds the snapshots, and what a caching daemon has fetched."},
    {"miss", "A request that the store could not answer."},
});

constexpr std::array k_variables = std::to_array<Definition>({
    {"MIRROR_STORE", "The store, unless --store is given."},
    {"XDG_DATA_HOME, XDG_CACHE_HOME, XDG_CONFIG_HOME",
     "Take the place of ~/.local/share, ~/.cache and ~/.config in the paths below."},
    {"http_proxy, https_proxy, all_proxy, no_proxy",
     "The proxy that `pack` and `record` go through. The daemon ignores them; see --upstream-proxy."},
    {"SSL_CERT_FILE", "The authorities that `pack` and `record` trust."},
    {"NETRC", "Takes the place of ~/.netrc."},
    {"TMPDIR", "Where `verify` unpacks git objects, where --fresh-home makes its folder, and where a "
               "read-only store's scratch files go."},
    {"NO_COLOR", "If it is not empty, nothing is coloured. Nor is anything when TERM is dumb, or when the "
                 "output is not a terminal."},
    {"SOURCE_DATE_EPOCH", "The date that `man` gives this page, in seconds since 1970."},
});

constexpr std::array k_files = std::to_array<Definition>({
    {"~/.local/share/mirror/", "The store. It is made on first use, private to its owner."},
    {"STORE/trusted/", "Public keys. With any there, a bundle is refused unless one of them signed it."},
    {"STORE/ca/", "The certificate authority with which the daemon answers HTTPS."},
    {"~/.cache/mirror/, ~/.config/mirror/", "The certificates and settings that `env` writes for a client."},
    {"~/.netrc", "The logins that `pack` and `record` use."},
    {"/etc/mirror/mirror.toml", "The configuration that the systemd service gives to `serve --config`."},
});

constexpr std::array k_statuses = std::to_array<std::pair<int, const char*>>({
    {k_exit_done, "Done."},
    {k_exit_failed, "Failed."},
    {k_exit_usage, "The command line is wrong."},
    {k_exit_incomplete, "`pack --keep-going` left something out."},
    {k_exit_own_failure, "`run` or `record` itself failed, or there was a miss under --strict. Otherwise "
                         "these two exit as their command did, or with 126 or 127 if it could not start."},
    {k_exit_signalled + SIGINT,
     "Ctrl-C killed it. An output file is then the older one or the new one whole, and nothing else is left "
     "behind. So too for SIGHUP (129) and SIGTERM (143)."},
});

/// Escapes text so that it prints as typed, and can be pasted into a shell.
std::string roff_literal(std::string_view text) {
    auto result = util::replace_all(text, "\\", "\\e");
    for (const auto& [plain, escaped] :
         {std::pair("-", "\\-"), {"'", "\\(aq"}, {"\"", "\\(dq"}, {"~", "\\(ti"}, {"^", "\\(ha"}}) {
        result = util::replace_all(result, plain, escaped);
    }
    return result.starts_with('.') ? "\\&" + result : result;
}

std::string roff_bold(std::string_view text) {
    return fmt::format("\\fB{}\\fR", roff_literal(text));
}

std::string roff_italic(std::string_view text) {
    return fmt::format("\\fI{}\\fR", roff_literal(text));
}

/// Formats a paragraph, with `quoted` parts in bold. Lines are short and each sentence starts one, as roff
/// expects.
std::string roff_prose(std::string_view text) {
    constexpr std::size_t k_longest_line = 78;
    std::string marked;
    for (bool is_code = false; const auto piece : util::split(text, '`')) {
        marked += std::exchange(is_code, !is_code) ? roff_bold(piece) : roff_literal(piece);
    }
    util::Strings lines;
    for (const auto& word : util::words(marked)) {
        if (lines.empty() || lines.back().ends_with('.') ||
            lines.back().size() + word.size() > k_longest_line) {
            lines.push_back(word.starts_with('.') ? "\\&" + word : word);
        } else {
            lines.back() += ' ' + word;
        }
    }
    return util::join(lines, "\n") + '\n';
}

std::string roff_item(const std::string& term, std::string_view text) {
    return fmt::format(".TP\n{}\n{}", term, roff_prose(text));
}

std::string roff_definitions(std::span<const Definition> definitions) {
    std::string text;
    for (const auto& definition : definitions) {
        text += roff_item(roff_bold(definition.term), definition.text);
    }
    return text;
}

std::string roff_argument(const Argument& argument) {
    if (argument.is_positional()) {
        return roff_item(roff_italic(argument.name), argument.help + '.');
    }
    return roff_item((argument.letter.empty() ? "" : roff_bold(argument.letter) + ", ") +
                         roff_bold(argument.name) +
                         (argument.value.empty() ? "" : ' ' + roff_italic(argument.value)),
                     argument.help + '.');
}

/// A comment goes above its line, as the page is narrower than --help.
std::string roff_examples(const Syntax& syntax) {
    std::string text = ".EX\n";
    for (const auto& example : syntax.examples) {
        const auto parts = util::cut(example, "  # ");
        text += (parts.found ? "# " + roff_literal(parts.after) + '\n' : "") +
                roff_literal(util::trim(parts.before)) + '\n';
    }
    return text + ".EE\n.nh\n"; // groff has turned hyphenation back on, which would split flags.
}

std::string roff_command(const CommandInfo& info) {
    auto text = fmt::format(".SS \"{}\"\n{}", roff_literal(util::join(synopsis(info), " ")),
                            roff_prose(info.summary + ". " + info.syntax.details));
    for (const auto& argument : info.syntax.arguments) {
        if (argument.name != "--store") { // It is described once, for all.
            text += roff_argument(argument);
        }
    }
    return text + ".PP\nExamples:\n.RS 4\n" + roff_examples(info.syntax) + ".RE\n";
}

/// Today, unless a reproducible build says otherwise.
std::string page_date() {
    const auto fixed = util::parse_number(util::Environment::current().get("SOURCE_DATE_EPOCH"));
    return fmt::format("{:%Y-%m-%d}",
                       fmt::gmtime(fixed ? static_cast<std::time_t>(*fixed) : std::time(nullptr)));
}

/// mirror(1), in roff.
std::string man_page(const Catalog& catalog) {
    auto page = fmt::format(".TH MIRROR 1 {} \"mirror {}\" \"User Commands\"\n.nh\n.ad l\n", page_date(),
                            MIRROR_VERSION);
    page += ".SH NAME\nmirror \\- install software on machines with no internet\n.SH SYNOPSIS\n.nf\n";
    for (const auto& info : catalog.commands) {
        const auto pieces = synopsis(info);
        page += fmt::format("{} {}\n", roff_bold("mirror " + info.name),
                            roff_literal(util::join({pieces.begin() + 2, pieces.end()}, " ")));
    }
    page += ".fi\n.SH DESCRIPTION\n" +
            roff_prose(
                catalog.syntax.details +
                " It answers HTTP, HTTPS and git, so the install runs unmodified and without root. Results "
                "go to standard output; progress, warnings and errors go to standard error.") +
            roff_definitions(k_terms);
    page += ".SH OPTIONS\n" +
            roff_prose("Every command takes `--help` and `--store`. A default is shown in brackets.") +
            roff_item(roff_bold("-h") + ", " + roff_bold("--help"), "Show the flags and examples.");
    for (const auto& argument : catalog.syntax.arguments) {
        page += roff_argument(argument);
    }
    std::string group;
    for (const auto& info : catalog.commands) {
        if (std::exchange(group, info.group) != info.group) {
            page += fmt::format(".SH \"{}\"\n", util::to_upper(group));
        }
        page += roff_command(info);
    }
    page += ".SH ENVIRONMENT\n" + roff_definitions(k_variables) + ".SH FILES\n" + roff_definitions(k_files);
    page += ".SH \"EXIT STATUS\"\n";
    for (const auto& [status, meaning] : k_statuses) {
        page += roff_item(roff_bold(std::to_string(status)), meaning);
    }
    return page + ".SH EXAMPLES\n" + roff_examples(catalog.syntax) +
           ".SH \"SEE ALSO\"\n.BR git (1),\n.BR tar (1)\n";
}

class Man : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.has_json_flag = false;
        syntax.examples = {"mirror man | man -l -", "mirror man > ~/.local/share/man/man1/mirror.1"};
    }

    int run(const Invocation& /*invocation*/) override {
        print_bytes(man_page(Catalog()));
        return k_exit_done;
    }
};

} // namespace

std::unique_ptr<Command> make_man() {
    return std::make_unique<Man>();
}

} // namespace mirror::tool
