/* What tracing needs of the driver, beyond stand_in_cuda.c's devices. */
enum { SUCCESS, NOT_SUPPORTED = 801 };

int cuDriverGetVersion(int *version)
{
    *version = 13000;
    return SUCCESS;
}

int cuFuncGetAttribute(void)
{
    return NOT_SUPPORTED;
}

int cuKernelGetFunction(void)
{
    return NOT_SUPPORTED;
}

int cuStreamIsCapturing(void)
{
    return NOT_SUPPORTED;
}
