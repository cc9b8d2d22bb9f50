#pragma once

#include "mirror/util/utf8.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mirror::util {

using Strings = std::vector<std::string>;

// Case and character classes are ASCII, whatever the locale.
bool is_digit(char c);
bool is_alnum(char c);
bool is_hex(std::string_view text);
bool is_lower_hex(std::string_view text, std::size_t length);
/// True if every character is a letter, a digit or one of `punctuation`.
bool is_word(std::string_view text, std::string_view punctuation);
/// True if the text can name a file on any system, and cannot be taken for an option.
bool is_plain_name(std::string_view text);
/// Turns any text into a name that `is_plain_name` accepts.
std::string as_plain_name(std::string_view text);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);

std::string_view trim(std::string_view text);
bool contains(std::string_view text, std::string_view part);
bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts);
/// Removes `prefix` from `text` if it is there, and says whether it was.
bool consume_prefix(std::string_view& text, std::string_view prefix);
bool consume_suffix(std::string_view& text, std::string_view suffix);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

struct Halves {
    std::string_view before;
    std::string_view after;
    bool found;
};
/// Cuts at the first `separator`. Without one, `before` is the whole text.
Halves cut(std::string_view text, std::string_view separator);
/// Keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The pieces between runs of white space.
Strings words(std::string_view text);
std::string join(const Strings& pieces, std::string_view separator);

/// Digits only: no sign, no spaces, no overflow.
std::optional<std::uint64_t> parse_number(std::string_view text, int base = 10);

/// Shell-style matching, in which `*` also crosses `/`.
bool matches_glob(const std::string& pattern, const std::string& text);
bool matches_glob(const char* pattern, const std::string& text);

/// True if one of the globs matches the path, or a folder that it lies in.
bool matches_path(const Strings& globs, const std::string& path);

/// Quotes `word` for a POSIX shell, where it needs it.
std::string shell_quote(std::string_view word);

/// "512 B", "1.5 MiB".
std::string human_size(std::uint64_t bytes);
/// "1 file", "2 files". `plural` is for nouns that take more than an "s".
std::string count_of(std::size_t count, std::string_view singular, std::string_view plural = {});
/// The first few items, each on a new and indented line, and then "and N more".
std::string list_briefly(const Strings& items);
/// As RFC 3339 in UTC.
std::string timestamp(std::time_t time = std::time(nullptr));

inline bool has(const Strings& list, std::string_view item) {
    return std::find(list.begin(), list.end(), item) != list.end();
}

/// Moves all of `more` to the end of `list`.
template <typename Item>
void append(std::vector<Item>& list, std::vector<Item> more) {
    if (list.empty()) {
        list = std::move(more);
    } else {
        list.insert(list.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
    }
}

inline void add_once(Strings& list, std::string_view item) {
    if (!has(list, item)) {
        list.emplace_back(item);
    }
}

/// "512", "1.5 GiB", "2TB". KB, MB and so on are powers of 1000; KiB and a bare K are powers of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// "30", "30s", "5m", "12h", "7d".
std::optional<std::chrono::seconds> parse_duration(std::string_view text);

/// The candidate that is the fewest edits away from `word`; empty if there are none.
std::string nearest(std::string_view word, const Strings& candidates);

/// `; did you mean "pack"?`, to end a message with. It suggests up to three candidates, where `word` is a
/// typo of one, a prefix of one, or one with ".mirror" added. Otherwise it is empty.
std::string did_you_mean(std::string_view word, const Strings& candidates);

/// Takes a stream of bytes, piece by piece. A piece is valid only during the call.
using Sink = std::function<void(std::string_view)>;

/// A sink that hands each record to `on_record`, without its ending. Any of `endings` ends a record.
Sink by_record(std::string_view endings, Sink on_record);

} // namespace mirror::util
