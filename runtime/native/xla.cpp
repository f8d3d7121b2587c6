#include "xla.hpp"

#include "callbacks.hpp"
#include "invoke.hpp"

namespace cudapack {

// The beginnings of XLA's structs. It only ever adds to their ends.
struct XlaHeader {
    size_t size;
    struct XlaExtension* extension;
};

struct XlaVersion {
    XlaHeader header;
    int major, minor;
};

struct XlaMetadata {
    size_t size;
    XlaVersion version;
    uint32_t traits;
};

struct XlaExtension {
    size_t size;
    int type;
    XlaExtension* next;
    XlaMetadata* metadata;
};

struct XlaErrorRequest {
    XlaHeader header;
    const char* message;
    int code;
};

struct XlaStreamRequest {
    XlaHeader header;
    void* context;
    Stream stream;
};

struct XlaApi {
    XlaHeader header;
    XlaVersion version;
    void* internal;
    void* (*create_error)(XlaErrorRequest*);
    void* unused[3];
    void* (*get_stream)(XlaStreamRequest*);
};

struct XlaBuffer {
    XlaHeader header;
    int element;
    void* data;
};

struct XlaBuffers {
    XlaHeader header;
    int64_t count;
    int* types;
    XlaBuffer** items;
};

struct XlaText {
    const char* start;
    size_t size;
};

struct XlaAttributes {
    XlaHeader header;
    int64_t count;
    int* types;
    XlaText** names;
    XlaText** items;
};

struct XlaCallFrame {
    XlaHeader header;
    const XlaApi* api;
    void* context;
    int stage;
    XlaBuffers operands;
    XlaBuffers results;
    XlaAttributes attributes;
};

namespace {

constexpr int metadata_extension = 1;
constexpr int execute_stage = 3;
constexpr int internal_error = 13;

/// Starts each parameter's part of a call's description. A value's size and its bytes follow, padded to whole words.
/// So do those of a `referent`, to which the parameter points; they start with as many spare bytes as its alignment.
enum class Source : uint64_t { value, operand, result, referent };

constexpr const char* no_memory = "there is no memory for the function's arguments";

/// A struct among the arguments may be larger than the stack.
class Words {
  public:
    explicit Words(size_t bytes) { replace(bytes); }
    Words(const Words&) = delete;
    Words& operator=(const Words&) = delete;
    ~Words() { std::free(words_); }

    [[nodiscard]] uint64_t* get() const { return words_; }
    uint64_t* replace(size_t bytes) {
        std::free(words_);
        return words_ = static_cast<uint64_t*>(std::malloc(bytes));
    }

  private:
    uint64_t* words_ = nullptr;
};

void* xla_error(const XlaCallFrame& frame, const char* message) {
    XlaErrorRequest request{{offsetof(XlaErrorRequest, code) + sizeof(int), nullptr}, message, internal_error};
    return frame.api->create_error(&request);
}

void decode_hex(const XlaText& text, unsigned char* bytes) {
    const auto digit = [](char letter) { return letter <= '9' ? letter - '0' : letter - 'a' + 10; };
    for (size_t i = 0; i < text.size / 2; ++i)
        bytes[i] = static_cast<unsigned char>(digit(text.start[2 * i]) << 4 | digit(text.start[2 * i + 1]));
}

const char* message_of(const Outcome& outcome) {
    const char* message = outcome.cause == Outcome::Cause::message ? outcome.message : "the call cannot run here";
    if (outcome.cause == Outcome::Cause::driver) load_driver()->error_text(outcome.detail, &message);
    return message != nullptr ? message : "an unknown CUDA error";
}

/// Moves the bytes that a pointer refers to, so that they are aligned. The first of them give that alignment.
void* aligned_referent(uint64_t* words, size_t size) {
    const size_t alignment = *words;
    char* const start = reinterpret_cast<char*>(words);
    return std::memmove(start + -reinterpret_cast<uintptr_t>(start) % alignment, start + alignment, size - alignment);
}

bool read_last_operand(const XlaCallFrame& frame, Stream stream, void* bytes, size_t size) {
    const void* const operand = frame.operands.items[frame.operands.count - 1]->data;
    if (stream != 0)
        return load_driver()->copy_to_host(bytes, operand, size, stream) == 0 &&
               load_driver()->synchronize(stream) == 0;
    std::memcpy(bytes, operand, size);
    return true;
}

/// Only text can pass through XLA. Takes over the reference.
void* callback_error(const XlaCallFrame& frame, const Signature& signature, PyObject* exception) {
    const char* message = "a callback raised an exception";
    void* error = nullptr;
    const int state = PyGILState_Ensure();
    {
        const Owned raised(exception);
        const Owned answer(PyObject_CallMethod(signature.function, "_describe_exception", "(O)", exception));
        if (!answer || PyArg_ParseTuple(answer.get(), "y", &message) == 0) PyErr_Clear();
        error = xla_error(frame, message);
    }
    PyGILState_Release(state);
    return error;
}

/// `stream` is zero on the CPU. The attribute has the function's key, and then the size of the call's description if
/// that is the last operand, or else zero and the description itself.
void* execute(const XlaCallFrame& frame, Stream stream) {
    const XlaText& attribute = *frame.attributes.items[0];
    Words description(attribute.size / 2);
    uint64_t* words = description.get();
    if (words == nullptr) return xla_error(frame, no_memory);
    decode_hex(attribute, reinterpret_cast<unsigned char*>(words));
    const Signature* signature = find_signature(*words++);
    if (signature == nullptr) return xla_error(frame, "the library that this program calls has not been imported");
    if (const size_t size = *words++; size != 0) {
        words = description.replace(size);
        if (words == nullptr) return xla_error(frame, no_memory);
        if (!read_last_operand(frame, stream, words, size))
            return xla_error(frame, "the function's arguments cannot be copied from the GPU");
    }

    auto** pointers = static_cast<void**>(__builtin_alloca(sizeof(void*) * (signature->parameters.size() + 1)));
    XlaBuffer** operands = frame.operands.items;
    XlaBuffer** results = frame.results.items;
    void* const returned = signature->result != Kind::nothing ? (*results++)->data : nullptr;
    for (size_t i = 0; i < signature->parameters.size(); ++i) {
        const auto source = static_cast<Source>(*words++);
        if (source == Source::operand || source == Source::result) {
            pointers[i] = &(*(source == Source::operand ? operands++ : results++))->data;
            continue;
        }
        const uint64_t size = *words++;
        pointers[i] = words;
        if (source == Source::referent) {
            words[-1] = reinterpret_cast<uintptr_t>(aligned_referent(words, size));
            pointers[i] = words - 1;
        }
        words += (size + 7) / 8;
    }

    Placement placement;
    placement.add_stream(stream);
    Outcome outcome;
    uint64_t result = 0;
    CallUnderWay call(*signature, {});
    invoke(*signature, pointers, &result, placement, outcome);
    if (PyObject* exception = call.end()) return callback_error(frame, *signature, exception);
    if (outcome.cause != Outcome::Cause::none) return xla_error(frame, message_of(outcome));
    if (returned == nullptr) return nullptr;
    const auto size = static_cast<size_t>(signature->result_size);
    if (stream == 0) {
        std::memcpy(returned, &result, size);
    } else if (load_driver()->copy_to_device(returned, &result, size, stream) != 0) {
        return xla_error(frame, "the function's result cannot be copied to the GPU");
    }
    return nullptr;
}

/// XLA first asks a handler what it is. These use only what all its versions share, so they claim the caller's.
bool is_only_asked(const XlaCallFrame& frame) {
    const XlaExtension* extension = frame.header.extension;
    if (extension == nullptr || extension->type != metadata_extension) return frame.stage != execute_stage;
    extension->metadata->version = frame.api->version;
    extension->metadata->traits = 0;
    return true;
}

}  // namespace

void* call_from_xla_on_cpu(XlaCallFrame* frame) { return is_only_asked(*frame) ? nullptr : execute(*frame, 0); }

void* call_from_xla_on_gpu(XlaCallFrame* frame) {
    if (is_only_asked(*frame)) return nullptr;
    XlaStreamRequest request{{sizeof request, nullptr}, frame->context, 0};
    if (void* error = frame->api->get_stream(&request)) return error;
    const Driver* driver = load_driver();
    void* before = nullptr;
    void* context = nullptr;
    if (driver == nullptr || driver->current_context(&before) != 0 ||
        driver->stream_context(request.stream, &context) != 0 || driver->set_context(context) != 0)
        return xla_error(*frame, "XLA's stream has no CUDA context");
    void* const error = execute(*frame, request.stream != 0 ? request.stream : legacy_stream);
    driver->set_context(before);
    return error;
}

}  // namespace cudapack
