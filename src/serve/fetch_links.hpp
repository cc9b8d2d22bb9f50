#pragma once

#include "mirror/net/http/server.hpp"
#include "mirror/serve/hub_front.hpp"

namespace mirror::serve {

/// True for what may be an index under /fetch/, whose links would lead its client away from the daemon.
bool needs_fetch_links(const Query& query);

/// Answers with that index, its links leading through /fetch/ too. What is kept stays as upstream sent it.
http::Task<Reply> answer_with_fetch_links(http::Server& server, const Query& query,
                                          const AnswerFile& answer_file);

} // namespace mirror::serve
