#include "backends/cuda/cupti_api.h"

#include "backends/cuda/cupti_library.h"
#include "base/library.h"

struct cupti_functions cupti;
struct cuda_functions cuda;

int cupti_api_bind(struct error *error)
{
#define FUNCTION(name) {"cupti" #name, &cupti.name},
    static const struct library_function of_cupti[] = {CUPTI_FUNCTIONS(FUNCTION)};
#undef FUNCTION
#define FUNCTION(name) {"cu" #name, &cuda.name},
    static const struct library_function of_driver[] = {CUDA_FUNCTIONS(FUNCTION)};
#undef FUNCTION

    void *driver = library_open((const char *[]){"libcuda.so.1", NULL}, error);
    if (!driver || library_bind(driver, of_driver, COUNT_OF(of_driver), error) < 0)
        return -1;
    void *library = cupti_library(error);
    return library ? library_bind(library, of_cupti, COUNT_OF(of_cupti), error) : -1;
}

int cupti_check(CUptiResult result, const char *step, struct error *error)
{
    if (result == CUPTI_SUCCESS)
        return 0;
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return error_set(error, "another profiler holds CUPTI, which takes only one; run without it");
    const char *name = "an unknown error";
    cupti.GetResultString(result, &name);
    return error_set(error, "CUPTI could not %s (%s)", step, name);
}
