#include "driver.hpp"

#include <dlfcn.h>

#include "list.hpp"

namespace cudapack {
namespace {

Driver read_driver() {
    Driver driver{};
    void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return driver;
    const auto find = [&]<class F>(F*& function, const char* name) {
        function = reinterpret_cast<F*>(dlsym(library, name));
    };
    find(driver.init, "cuInit");
    find(driver.error_text, "cuGetErrorString");
    find(driver.current_context, "cuCtxGetCurrent");
    find(driver.set_context, "cuCtxSetCurrent");
    find(driver.context_device, "cuCtxGetDevice");
    find(driver.context_id, "cuCtxGetId");
    find(driver.retain_primary_context, "cuDevicePrimaryCtxRetain");
    find(driver.device_attribute, "cuDeviceGetAttribute");
    find(driver.pointer_attributes, "cuPointerGetAttributes");
    find(driver.stream_context, "cuStreamGetCtx");
    find(driver.is_capturing, "cuStreamIsCapturing");
    find(driver.create_stream, "cuStreamCreate");
    find(driver.destroy_stream, "cuStreamDestroy_v2");
    find(driver.begin_capture, "cuStreamBeginCapture_v2");
    find(driver.end_capture, "cuStreamEndCapture");
    find(driver.graph_nodes, "cuGraphGetNodes");
    find(driver.destroy_graph, "cuGraphDestroy");
    find(driver.synchronize, "cuStreamSynchronize");
    find(driver.wait_for_event, "cuStreamWaitEvent");
    find(driver.create_event, "cuEventCreate");
    find(driver.record_event, "cuEventRecord");
    find(driver.destroy_event, "cuEventDestroy_v2");
    find(driver.copy_to_device, "cuMemcpyHtoDAsync_v2");
    find(driver.copy_to_host, "cuMemcpyDtoHAsync_v2");
    find(driver.function_attribute, "cuFuncGetAttribute");
    find(driver.set_function_attribute, "cuFuncSetAttribute");
    find(driver.launch, "cuLaunchKernel");
    find(driver.function_parameter, "cuFuncGetParamInfo");
    find(driver.kernel_parameter, "cuKernelGetParamInfo");
    return driver;
}

GrowingList<Driver> drivers;  // threads that race each add the same

}  // namespace

const Driver* load_driver() {
    const Driver* driver = drivers.find([](const Driver&) { return true; });
    if (driver == nullptr) driver = drivers.add(read_driver());
    return driver != nullptr && driver->context_id != nullptr ? driver : nullptr;
}

}  // namespace cudapack
