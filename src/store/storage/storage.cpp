#include "mirror/store/storage/storage.hpp"

#include "folder_storage.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/store/storage/s3_storage.hpp"

#include <fmt/core.h>

namespace mirror::store {

std::unique_ptr<Storage> open_storage(const std::string& url, const util::Environment& environment,
                                      Patience patience) {
    const auto halves = util::cut(url, "://");
    if (halves.found && util::equal_ignoring_case(halves.before, "s3")) {
        return open_s3_storage(url, environment, patience);
    }
    if (util::equal_ignoring_case(halves.before, "file") && halves.after.starts_with('/')) {
        // People write a folder's name both as it is and with a URL's escapes.
        const util::Path as_written = halves.after;
        std::error_code ignored;
        return open_folder_storage(
            fs::exists(as_written, ignored) ? as_written : util::Path(util::percent_decode(halves.after)));
    }
    throw util::Error(fmt::format("\"{}\" is not the URL of a bucket", address::redact_text(url)),
                      "Write s3://NAME/PREFIX, with any server of your own in AWS_ENDPOINT_URL, or "
                      "file:///FOLDER for a shared folder.",
                      util::Error::Kind::usage);
}

} // namespace mirror::store
