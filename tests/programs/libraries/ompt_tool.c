/* Someone else's OpenMP tool. */
#include <stdio.h>

void *ompt_start_tool(unsigned int omp_version, const char *runtime_version)
{
    puts("the other tool was asked");
    return NULL;
}
