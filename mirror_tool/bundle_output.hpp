#pragma once

#include "command.hpp"
#include "mirror/bundle/export.hpp"

namespace mirror::tool {

/// The flags -o, --since, --split, --sign and --with-tool, and the writing of the bundle that they describe.
class BundleOutput {
public:
    enum class Report { text, json, to_errors };

    void declare(Syntax& syntax, Syntax::Presence output = Syntax::Presence::optional);

    /// Where a snapshot's bundle goes: at -o, or as NAME.mirror if that is a folder or not given.
    util::Path path_for(const std::string& name) const;

    /// Checks every flag and opens the output. Call it first, so that a mistake shows before hours of
    /// downloading. `platforms` are those that the bundle is for; empty means all.
    void open(const std::string& name, const util::Strings& platforms = {});
    bool takes_programs() const { return m_with_tool; }
    /// By SHA-256.
    const std::set<std::string>& files_left_out() const { return m_options.since.files; }
    /// The folder that the bundle goes to, and whether that is to take all that a snapshot has.
    util::Path folder() const { return m_destination.value().folder(); }
    bool is_whole_file() const;
    /// Writing then deletes the store's content as it goes.
    void consume_store() { m_options.consumes_store = true; }
    void write(store::Store& store, model::Snapshot snapshot, store::ContentSource& content,
               util::Progress& progress);
    /// For a snapshot that was just put in the store: a failure says how to export it from there.
    void write_stored(store::Store& store, model::Snapshot snapshot, util::Progress& progress);
    /// Prints what was written, and the command to run on the air-gapped machine.
    void report(Report form) const;

private:
    std::string describe() const;

    std::string m_output;
    util::Strings m_since;
    std::optional<std::string> m_split;
    std::optional<std::string> m_sign;
    bool m_with_tool = false;

    bundle::ExportOptions m_options;
    std::optional<bundle::Destination> m_destination;
    bundle::Index m_written;
};

} // namespace mirror::tool
