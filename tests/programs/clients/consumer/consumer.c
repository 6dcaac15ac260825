#include <rocprofiler-sdk-roctx/roctx.h>
#include <wavetap/sdk.h>

#include <stdio.h>

int main(void)
{
    const char *name;
    rocprofiler_query_callback_tracing_kind_name(WAVETAP_CALLBACK_KIND(OPENCL_API), &name, NULL);
    printf("%s %d\n", name, roctxRangePush("consumed"));
    return roctxRangePop();
}
