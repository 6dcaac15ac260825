/* Puts a range around each PyTorch operator, on every thread, through the hook that PyTorch's own profiler
 * uses (ATen/record_function.h). It is C++ only because the hook returns a unique_ptr, which C cannot do on
 * Arm. */
#include <rocprofiler-sdk-roctx/roctx.h>

#include <cstdint>
#include <dlfcn.h>

namespace
{

/* Returned as an empty std::unique_ptr is: having a destructor puts it in the caller's memory. */
struct no_context {
    void *pointer = nullptr;
    ~no_context() // NOLINT(modernize-use-equals-default)
    {
    }
};

/* at::RecordFunctionCallback. */
struct callback {
    no_context (*start)(const void *function);
    void (*end)(const void *function, void *context);
    double sampled_share;
    /* One for each scope, and then for wanting inputs and the like, with room for more. Only the first two
     * scopes are wanted, operators and their backward nodes: the others may end on another thread. */
    bool flags[40];
};

const char *(*name_of)(const void *function);
uint64_t (*add_callback)(callback);
void (*remove_callback)(uint64_t handle);

no_context start(const void *function)
{
    roctxRangePushA(name_of(function));
    return {};
}

void end(const void *function, void *context)
{
    roctxRangePop();
}

template <typename Function> bool find(void *library, const char *symbol, Function *&function)
{
    function = reinterpret_cast<Function *>(dlsym(library, symbol));
    return function;
}

} // namespace

/* Gives a handle for wavetap_torch_stop, or 0 if this PyTorch lacks the hook. */
extern "C" uint64_t wavetap_torch_start()
{
    void *torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    const bool found = torch && find(torch, "_ZNK2at14RecordFunction4nameEv", name_of) &&
                       find(torch, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE", add_callback) &&
                       find(torch, "_ZN2at14removeCallbackEm", remove_callback);
    return found ? add_callback({start, end, 1.0, {true, true}}) : 0;
}

extern "C" void wavetap_torch_stop(uint64_t handle)
{
    remove_callback(handle);
}
