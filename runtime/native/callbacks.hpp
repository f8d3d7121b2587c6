#pragma once

// An exception cannot pass through C. So a callback that raises returns zero, and leaves the exception with its call.

#include "signature.hpp"

namespace cudapack {

/// Lives for one call into a library that may have callbacks. It needs no GIL.
class CallUnderWay {
  public:
    CallUnderWay(const Signature& signature, std::span<PyObject* const> values);
    CallUnderWay(const CallUnderWay&) = delete;
    CallUnderWay& operator=(const CallUnderWay&) = delete;
    ~CallUnderWay() = default;

    /// Returns a reference to the first exception that was left with it, or null.
    [[nodiscard]] PyObject* end();

    /// Leaves it with the innermost call on this thread. On one of the library's own threads, with the call that was
    /// given the callback, or else the library's latest. False if no call is under way.
    static bool leave(PyObject* library, PyObject* callback, PyObject* exception);

  private:
    template <class Fits>
    static CallUnderWay* latest(Fits fits);

    const Signature& signature_;
    std::span<PyObject* const> values_;
    unsigned long thread_;
    PyObject* exception_ = nullptr;
    CallUnderWay* earlier_;
};

}  // namespace cudapack
