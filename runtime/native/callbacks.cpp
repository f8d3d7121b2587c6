#include "callbacks.hpp"

#include <algorithm>

namespace cudapack {
namespace {

CallUnderWay* latest_call = nullptr;
std::atomic<bool> is_locked = false;

/// Only XLA's threads and those of a free-threaded Python ever wait here.
struct CallsLock {
    CallsLock() {
        while (is_locked.exchange(true, std::memory_order_acquire)) {
        }
    }
    ~CallsLock() { is_locked.store(false, std::memory_order_release); }
};

}  // namespace

CallUnderWay::CallUnderWay(const Signature& signature, std::span<PyObject* const> values)
    : signature_(signature), values_(values), thread_(PyThread_get_thread_ident()) {
    const CallsLock lock;
    earlier_ = latest_call;
    latest_call = this;
}

PyObject* CallUnderWay::end() {
    const CallsLock lock;
    CallUnderWay** link = &latest_call;
    while (*link != this) link = &(*link)->earlier_;
    *link = earlier_;
    return exception_;
}

template <class Fits>
CallUnderWay* CallUnderWay::latest(Fits fits) {
    CallUnderWay* call = latest_call;
    while (call != nullptr && !fits(*call)) call = call->earlier_;
    return call;
}

bool CallUnderWay::leave(PyObject* library, PyObject* callback, PyObject* exception) {
    const CallsLock lock;
    const unsigned long thread = PyThread_get_thread_ident();
    CallUnderWay* call = latest([&](const CallUnderWay& one) { return one.thread_ == thread; });
    if (call == nullptr) {
        call = latest([&](const CallUnderWay& one) { return std::ranges::count(one.values_, callback) != 0; });
    }
    if (call == nullptr) call = latest([&](const CallUnderWay& one) { return one.signature_.library == library; });
    if (call != nullptr && call->exception_ == nullptr) call->exception_ = new_reference(exception);
    return call != nullptr;
}

}  // namespace cudapack
