#include "mirror/address/secrets.hpp"
#include "mirror/policy/storage.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/atomic_file.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

std::optional<store::Blob> find_in_cache(store::Cache& cache, const util::Url& url) {
    for (const auto& entry : cache.entries_for(policy::cache_key(url))) {
        if (entry.status == 200 && policy::selects({}, http::Headers::parse(entry.headers), entry.variant)) {
            return cache.blob_of(entry);
        }
    }
    return std::nullopt;
}

class Get : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("URL", "", m_url, "The file's original URL", Syntax::Presence::required);
        syntax.add("-o,--output", "FILE", m_output, "Where to write it [standard output]");
        syntax.add_examples(
            {"mirror get https://codeload.github.com/NVIDIA/cub/tar.gz/1.11.0 -o cub-1.11.0.tgz"});
    }

    int run(const Invocation& invocation) override {
        const auto url = util::Url::parse_http(m_url);
        if (!url) {
            throw util::Error(fmt::format("\"{}\" is not an http or https URL", address::redact_text(m_url)),
                              "Give the whole URL, as `mirror inspect` shows it.", util::Error::Kind::usage);
        }
        store::Store store(invocation.store_root());
        const auto file = store.find_file(*url, {});
        const auto blob = file ? store::blob_of(store.layout, *file) : find_in_cache(store.cache, *url);
        if (!blob) {
            throw util::Error(fmt::format("no snapshot in the store holds {}", address::redacted(*url)),
                              "Import a bundle that has it; `mirror inspect BUNDLE` lists a bundle's URLs.");
        }
        store::require_sound(*blob, address::redacted(*url), store::Depth::deep);
        auto content = util::File::open(blob->path);
        if (m_output.empty()) {
            content.copy_to(print_bytes);
        } else {
            util::AtomicFile output(std::filesystem::is_directory(m_output)
                                        ? m_output / util::Path(url->filename()).filename()
                                        : util::Path(m_output));
            content.copy_to(output.file().sink());
            output.commit();
        }
        return k_exit_done;
    }

private:
    std::string m_url;
    std::string m_output;
};

} // namespace

std::unique_ptr<Command> make_get() {
    return std::make_unique<Get>();
}

} // namespace mirror::tool
