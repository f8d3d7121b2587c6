#pragma once

#include <memory>

#include "cudapack/os/files.hpp"

namespace cudapack {

/// A client of make's and Cargo's jobserver. The process owns one job without any token.
class Jobserver {
  public:
    /// From MAKEFLAGS-style text, in the pipe or the fifo form. Null if it names none that can be used.
    static std::unique_ptr<Jobserver> connect(const std::string& flags);
    static std::unique_ptr<Jobserver> from_environment();

    explicit Jobserver(Descriptor pipe) : pipe_(std::move(pipe)) {}
    Jobserver(const Jobserver&) = delete;
    Jobserver& operator=(const Jobserver&) = delete;
    ~Jobserver();

    bool try_acquire();
    void release();
    [[nodiscard]] size_t held() const { return tokens_.size(); }

  private:
    Descriptor pipe_;
    std::string tokens_;  // each goes back as the byte that it came as
};

}  // namespace cudapack
