#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <system_error>

namespace mirror::fs {

// What the program uses of std::filesystem, under the same names. A failure here is a util::Error, which
// every handler knows, rather than a filesystem_error. The overloads with an error_code do not throw.

using Path = std::filesystem::path;
using Entry = std::filesystem::directory_entry;
using std::filesystem::perms;

bool exists(const Path& path);
bool is_directory(const Path& path);
bool is_regular_file(const Path& path);
/// As `exists`, but a link counts even if it leads nowhere.
bool entry_exists(const Path& path);
bool is_empty(const Path& path);
std::uintmax_t file_size(const Path& path);
std::filesystem::space_info space(const Path& path);

Path absolute(const Path& path);
Path canonical(const Path& path);
Path weakly_canonical(const Path& path);
Path read_symlink(const Path& path);
Path temp_directory_path();

void create_directory(const Path& path);
void create_directories(const Path& path);
void create_symlink(const Path& target, const Path& link);
void permissions(const Path& path, perms mode);
void rename(const Path& from, const Path& to);
void remove(const Path& path);
void remove_all(const Path& path);
void copy_file(const Path& from, const Path& to);
/// Makes a hard link, or a copy where the file system has none.
void link_or_copy(const Path& from, const Path& to);

enum class Unreadable { fail, skip };
/// Visits all that is under a folder, and follows no links. It enters a subfolder if `visit` returns true.
void walk(const Path& folder, const std::function<bool(const Entry&)>& visit,
          Unreadable unreadable = Unreadable::fail);

bool exists(const Path& path, std::error_code& error);
bool is_directory(const Path& path, std::error_code& error);
bool is_regular_file(const Path& path, std::error_code& error);
Path canonical(const Path& path, std::error_code& error);
Path read_symlink(const Path& path, std::error_code& error);
void rename(const Path& from, const Path& to, std::error_code& error);
void remove(const Path& path, std::error_code& error);
void remove_all(const Path& path, std::error_code& error);
/// Also removes what lies in read-only folders.
void force_remove_all(const Path& path, std::error_code& error);

} // namespace mirror::fs
