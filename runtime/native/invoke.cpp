#include "invoke.hpp"

#include <algorithm>

namespace cudapack {
namespace {

using Cause = Outcome::Cause;

constexpr int memory_type_attribute = 2;
constexpr int most_dynamic_shared_attribute = 8;
constexpr int reads_pageable_memory_attribute = 88;
constexpr unsigned event_without_timing = 2;
constexpr int relaxed_capture = 2;

struct PrimaryContext {
    int device;
    void* context;
};
GrowingList<PrimaryContext> primary_contexts;

bool fail(Outcome& outcome, Cause cause, int detail = 0) {
    if (outcome.cause != Cause::none) return false;
    outcome.cause = cause;
    outcome.detail = detail;
    return false;
}

bool succeeds(int status, Outcome& outcome) { return status == 0 || fail(outcome, Cause::driver, status); }

/// Makes a GPU current for one call. The library's own CUDA runtime follows the driver's current context.
class OnDevice {
  public:
    OnDevice(const OnDevice&) = delete;
    OnDevice& operator=(const OnDevice&) = delete;
    explicit OnDevice(const Driver* driver) : driver_(driver) {}
    ~OnDevice() {
        if (has_switched_) driver_->set_context(before_);
    }

    /// Without a device, the current one; or where there is none the first, which then stays current.
    bool enter(int device, Outcome& outcome) {
        const bool is_started = driver_->current_context(&before_) == 0;
        context_ = before_;
        if (before_ != nullptr && device < 0) return true;
        const int wanted = std::max(device, 0);
        const auto* known = primary_contexts.find([&](const PrimaryContext& entry) { return entry.device == wanted; });
        if (known != nullptr && known->context == before_) return true;
        if (!is_started && !succeeds(driver_->init(0), outcome)) return false;
        void* primary = known != nullptr ? known->context : nullptr;
        if (known == nullptr) {
            if (!succeeds(driver_->retain_primary_context(&primary, wanted), outcome)) return false;
            primary_contexts.add({wanted, primary});
        }
        // A context that the caller made on that GPU is the one that its arrays belong to.
        if (int current = on_host; before_ != nullptr && driver_->context_device(&current) == 0 && current == wanted)
            return true;
        context_ = primary;
        has_switched_ = device >= 0;
        return succeeds(driver_->set_context(primary), outcome);
    }

    [[nodiscard]] void* context() const { return context_; }

  private:
    const Driver* driver_;
    void* before_ = nullptr;
    void* context_ = nullptr;
    bool has_switched_ = false;
};

bool is_capturing(const Driver& driver, Stream stream) {
    int status = 0;
    return stream != legacy_stream && driver.is_capturing(stream, &status) == 0 && status != 0;
}

/// Later work in `second` waits for all that is in `first` now.
bool order(const Driver& driver, Stream first, Stream second, Outcome& outcome) {
    void* event = nullptr;
    if (!succeeds(driver.create_event(&event, event_without_timing), outcome)) return false;
    const bool is_ordered = succeeds(driver.record_event(event, first), outcome) &&
                            succeeds(driver.wait_for_event(second, event, 0), outcome);
    driver.destroy_event(event);
    return is_ordered;
}

bool is_pinned(const Driver& driver, uintptr_t address) {
    // The form that asks for one attribute fails on plain memory, and is slow to do so.
    int attribute = memory_type_attribute;
    unsigned memory_type = 0;
    void* answer = &memory_type;
    return driver.pointer_attributes != nullptr && driver.pointer_attributes(1, &attribute, &answer, address) == 0 &&
           memory_type != 0;
}

bool gpu_can_read(const Driver& driver, uintptr_t address) {
    if (is_pinned(driver, address)) return true;
    int value = 0;
    const int device = std::max(current_device(), 0);
    return driver.device_attribute(&value, reads_pageable_memory_attribute, device) == 0 && value != 0;
}

/// Stops a launch that would kill the context.
struct Guard : LaunchGuard {
    Guard(const Placement& placement, Outcome& outcome)
        : LaunchGuard{&Guard::check}, placement(placement), outcome(outcome) {}

    static bool check(LaunchGuard* self, void* kernel, bool is_function, void** arguments) {
        Guard& guard = *static_cast<Guard*>(self);
        const Driver* driver = load_driver();
        if (driver == nullptr || kernel == nullptr) return true;
        auto* const describe = is_function ? driver->function_parameter : driver->kernel_parameter;
        size_t offset = 0;
        size_t size = 0;
        for (size_t i = 0; describe != nullptr && describe(kernel, i, &offset, &size) == 0; ++i) {
            // Not inside structs: their padding holds whatever was on the stack, often just such an address.
            if (size != sizeof(uintptr_t)) continue;
            const auto address = read_at<uintptr_t>(arguments[i]);
            for (const auto& array : guard.placement.host_arrays()) {
                if (address - array.start >= array.size) continue;
                if (!gpu_can_read(*driver, address)) return fail(guard.outcome, Cause::host_memory, array.parameter);
                guard.kernel_has_host_array = true;
            }
        }
        return true;
    }

    const Placement& placement;
    Outcome& outcome;
    bool kernel_has_host_array = false;
};

/// While a graph is being captured, work on the default stream would run at once and be missing from the graph. This
/// catches any such work, whichever library queues it, by means of a second capture. The driver refuses all use of the
/// legacy stream while an ordinary stream is capturing, and that spoils the capture. A thread's own stream is captured.
class DefaultStreamTrap {
  public:
    bool set(const Driver& driver, Stream work, Outcome& outcome) {
        stream_ = work;
        if (work == legacy_stream && !succeeds(driver.create_stream(&stream_, 0), outcome)) return false;
        if (succeeds(driver.begin_capture(stream_, relaxed_capture), outcome)) return true;
        release(driver);
        return false;
    }

    bool has_caught_work(const Driver& driver) {
        void* graph = nullptr;
        size_t node_count = 0;
        const bool is_spoilt = driver.end_capture(stream_, &graph) != 0;
        if (graph != nullptr) {
            driver.graph_nodes(graph, nullptr, &node_count);
            driver.destroy_graph(graph);
        }
        release(driver);
        return is_spoilt || node_count != 0;
    }

  private:
    void release(const Driver& driver) const {
        if (stream_ != per_thread_stream) driver.destroy_stream(stream_);
    }

    Stream stream_ = 0;
};

void* load_kernel(const Signature& signature, uint64_t context_id, Outcome& outcome) {
    void* function = nullptr;
    const char* message = "the kernel could not be loaded";
    const int state = PyGILState_Ensure();
    {
        const Owned answer(PyObject_CallMethod(signature.function, "_load", nullptr));
        if (!answer || PyArg_ParseTuple(answer.get(), "Ks", &function, &message) == 0) PyErr_Clear();
        *std::copy_n(message, std::min(std::strlen(message), sizeof outcome.text - 1), outcome.text) = '\0';
    }
    PyGILState_Release(state);
    if (function != nullptr) signature.kernels->add({context_id, function});
    outcome.message = outcome.text;
    if (function == nullptr) fail(outcome, Cause::message);
    return function;
}

void launch(const Driver& driver, const Signature& signature, void* context, void** arguments, Outcome& outcome) {
    // A context's address may be used again after a reset, and its id never is.
    uint64_t id = 0;
    if (!succeeds(driver.context_id(context, &id), outcome)) return;
    const auto* known = signature.kernels->find([&](const LoadedKernel& entry) { return entry.context_id == id; });
    void* function = known != nullptr ? known->function : load_kernel(signature, id, outcome);
    if (function == nullptr) return;

    void* const* shape = arguments + signature.parameters.size() - launch_parameters;
    const auto grid = read_at<Dimensions>(shape[0]);
    const auto block = read_at<Dimensions>(shape[1]);
    const auto shared_bytes = read_at<int>(shape[2]);
    // The limit starts at 48 KiB less the kernel's static shared memory.
    if (int limit = 0;
        shared_bytes > 0 && driver.function_attribute(&limit, most_dynamic_shared_attribute, function) == 0 &&
        shared_bytes > limit &&
        !succeeds(driver.set_function_attribute(function, most_dynamic_shared_attribute, shared_bytes), outcome))
        return;
    // The driver's plain entry points read zero as the legacy stream, whatever the kernel was compiled for.
    const auto given = read_at<Stream>(shape[3]);
    const Stream stream = given == 0 && signature.default_stream == per_thread_stream ? per_thread_stream : given;
    succeeds(driver.launch(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes, stream, arguments,
                           nullptr),
             outcome);
}

/// Returns the stream that the call works in.
Stream fill_streams(const Signature& signature, void** arguments, const Placement& placement) {
    if (signature.stream_index < 0) return signature.default_stream;
    Stream work = read_at<Stream>(arguments[signature.stream_index]);
    if (work == unset_stream) work = placement.streams().empty() ? 0 : placement.streams()[0];
    for (size_t i = 0; i < signature.parameters.size(); ++i) {
        if (signature.parameters[i].kind != Kind::stream) continue;
        Stream& stream = *static_cast<Stream*>(arguments[i]);
        if (stream == unset_stream) stream = work;
        if (stream == signature.default_stream) stream = 0;  // which is how sources test for it
    }
    return work == 0 ? signature.default_stream : work;
}

/// How the stream of a call stands to the others.
struct Ordering {
    uint64_t joins = 0;  ///< a bit for each of the placement's streams that must wait for the call
    bool needs_trap = false;
};

/// Makes `work` wait for the arrays' other streams.
bool fork_streams(const Driver& driver, const Signature& signature, Stream work, const Placement& placement,
                  Ordering& ordering, Outcome& outcome) {
    if (placement.waits && is_capturing(driver, work)) return fail(outcome, Cause::waits_in_capture);
    for (size_t i = 0; i < placement.streams().size(); ++i) {
        const Stream other = placement.streams()[i];
        if (other == work) continue;
        const bool other_captures = is_capturing(driver, other);
        const bool work_captures = is_capturing(driver, work);
        if (work_captures && !other_captures) continue;  // a graph cannot wait for work outside it
        if (other_captures && placement.waits) return fail(outcome, Cause::waits_in_capture);
        if (other_captures && !work_captures && work <= per_thread_stream) {
            // With neither a GPU's arrays nor a stream, the function may well do nothing on the GPU.
            ordering.needs_trap = placement.stream_is_guessed && signature.stream_index < 0;
            return ordering.needs_trap || fail(outcome, Cause::capture);
        }
        if (!order(driver, other, work, outcome)) return false;
        ordering.joins |= uint64_t{1} << i;
    }
    return true;
}

/// Host memory has no stream whose order could keep it from being freed and used again.
void mark_end_of_host_use(Stream work, const Guard& guard, Outcome& outcome) {
    const Driver* driver = load_driver();
    void* context = nullptr;
    if (driver == nullptr || driver->current_context(&context) != 0 || context == nullptr) return;
    const auto is_reachable = [&](const Placement::HostArray& array) {
        return !array.is_pageable && is_pinned(*driver, array.start);
    };
    if (!guard.kernel_has_host_array && std::ranges::none_of(guard.placement.host_arrays(), is_reachable)) return;
    // Whoever replays a graph must keep all of its memory.
    if (is_capturing(*driver, work)) return;
    if (succeeds(driver->create_event(&outcome.host_arrays_event, event_without_timing), outcome))
        succeeds(driver->record_event(outcome.host_arrays_event, work), outcome);
}

}  // namespace

void Placement::add(int parameter, int array_device, Stream stream, uintptr_t start, size_t size, bool is_pageable) {
    if (array_device == on_host) {
        if (host_count_ < most) host_arrays_[host_count_++] = {start, size, parameter, is_pageable};
        return;
    }
    has_two_gpus = has_two_gpus || (device >= 0 && array_device >= 0 && device != array_device);
    if (device < 0) device = array_device;
    add_stream(stream);
}

void Placement::add_stream(Stream stream) {
    waits = waits || stream == must_finish;
    has_unnamed_stream = has_unnamed_stream || stream >= unnamed;
    if (stream == 0 || stream >= unnamed || std::ranges::count(streams(), stream) != 0) return;
    if (stream_count_ < most) streams_[stream_count_++] = stream;
}

int current_device() {
    const Driver* driver = load_driver();
    void* context = nullptr;
    int device = on_host;
    const bool has_context = driver != nullptr && driver->current_context(&context) == 0 && context != nullptr;
    return has_context && driver->context_device(&device) == 0 ? device : on_host;
}

void invoke(const Signature& signature, void** arguments, void* result, const Placement& placement, Outcome& outcome) {
    const Stream work = fill_streams(signature, arguments, placement);
    const bool is_kernel = signature.callable == nullptr;
    const bool needs_context = is_kernel || placement.device >= 0;
    const bool needs_driver = needs_context || placement.waits ||
                              std::ranges::any_of(placement.streams(), [&](Stream other) { return other != work; });
    const Driver* driver = needs_driver ? load_driver() : nullptr;
    OnDevice device(driver);
    Guard guard(placement, outcome);
    Ordering ordering;
    DefaultStreamTrap trap;
    if (needs_driver) {
        if (driver == nullptr) return static_cast<void>(fail(outcome, Cause::no_driver));
        if (!device.enter(placement.device, outcome)) return;
        if (!fork_streams(*driver, signature, work, placement, ordering, outcome)) return;
        if (ordering.needs_trap && !trap.set(*driver, work, outcome)) return;
    }

    const bool has_host_arrays = !placement.host_arrays().empty();
    if (is_kernel) {
        launch(*driver, signature, device.context(), arguments, outcome);
    } else {
        const Callable& callable = *signature.callable;
        outcome.message = callable.call(callable.function, arguments, result, has_host_arrays ? &guard : nullptr);
    }
    if (ordering.needs_trap && trap.has_caught_work(*driver)) fail(outcome, Cause::capture);
    if (!is_kernel && outcome.message != nullptr) fail(outcome, Cause::message);

    // After a failure too: part of the work may have been queued.
    for (size_t i = 0; ordering.joins >> i != 0; ++i) {
        if ((ordering.joins >> i & 1) != 0) order(*driver, work, placement.streams()[i], outcome);
    }
    if (placement.waits) {
        succeeds(driver->synchronize(work), outcome);
    } else if (has_host_arrays && signature.uses_gpu != 0 && !ordering.needs_trap) {
        mark_end_of_host_use(work, guard, outcome);
    }
}

}  // namespace cudapack
