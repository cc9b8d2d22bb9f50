#include "mirror/net/http/semaphore.hpp"

namespace mirror::http {

Task<> Semaphore::Ticket::wait() {
    for (auto ended = m_turns.m_ended.count(); m_number >= ended + m_turns.m_limit;
         ended = m_turns.m_ended.count()) {
        co_await m_turns.m_ended.wait(ended);
    }
}

} // namespace mirror::http
