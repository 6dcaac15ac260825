/* Every copy has a size of its own, by which the tests know it. */
#include "cases.h"

#define NO_EVENTS 0, NULL, NULL

static char host[RIG_BYTES];
static const size_t origin[3];

static void map_and_unmap(cl_command_queue queue, cl_mem buffer, cl_map_flags flags, size_t bytes)
{
    void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, bytes, NO_EVENTS, NULL);
    succeed(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
}

void case_buffers(char **words)
{
    const struct rig rig = rig_open(0);
    cl_command_queue queue = rig.queue;
    cl_mem a = rig.buffer, b = rig_buffer(&rig, 2000);
    succeed(clEnqueueWriteBuffer(queue, a, CL_FALSE, 0, 101, host, NO_EVENTS));
    succeed(clEnqueueReadBuffer(queue, a, CL_TRUE, 8, 102, host, NO_EVENTS));
    succeed(clEnqueueCopyBuffer(queue, a, b, 0, 0, 103, NO_EVENTS));
    succeed(clEnqueueFillBuffer(queue, b, host, 4, 0, 104, NO_EVENTS));
    succeed(clEnqueueWriteBufferRect(queue, a, CL_TRUE, origin, origin, (size_t[]){10, 3, 7}, 16, 0, 0, 0,
                                     host, NO_EVENTS));
    succeed(clEnqueueReadBufferRect(queue, a, CL_TRUE, origin, origin, (size_t[]){11, 20, 1}, 16, 0, 0, 0,
                                    host, NO_EVENTS));
    succeed(
        clEnqueueCopyBufferRect(queue, a, b, origin, origin, (size_t[]){23, 5, 2}, 32, 0, 0, 0, NO_EVENTS));
    map_and_unmap(queue, a, CL_MAP_READ, 301);
    map_and_unmap(queue, a, CL_MAP_READ | CL_MAP_WRITE, 302);
    map_and_unmap(queue, a, CL_MAP_WRITE_INVALIDATE_REGION, 303);
    succeed(clEnqueueMigrateMemObjects(queue, 2, (cl_mem[]){a, b}, 0, NO_EVENTS));
    succeed(clEnqueueMigrateMemObjects(queue, 1, &b, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, NO_EVENTS));
    succeed(clFinish(queue));

    cl_mem part = clCreateSubBuffer(b, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 128}, NULL);
    succeed(clReleaseMemObject(part));
    succeed(clRetainMemObject(b));
    succeed(clReleaseMemObject(b));
    succeed(clReleaseMemObject(b));
    rig_buffer(&rig, 3000); /* never freed */
    rig_close(&rig);
}

/* Pixels have 4 bytes. */
void case_images(char **words)
{
    const struct rig rig = rig_open(0);
    cl_command_queue queue = rig.queue;
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 32, .image_height = 16};
    cl_mem a = clCreateImage(rig.context, 0, &format, &shape, NULL, NULL);
    cl_mem b = clCreateImage2D(rig.context, 0, &format, 32, 8, 0, NULL, NULL);
    succeed(clEnqueueWriteImage(queue, a, CL_TRUE, origin, (size_t[]){10, 1, 1}, 0, 0, host, NO_EVENTS));
    succeed(clEnqueueReadImage(queue, a, CL_TRUE, origin, (size_t[]){10, 2, 1}, 0, 0, host, NO_EVENTS));
    succeed(clEnqueueCopyImage(queue, a, b, origin, origin, (size_t[]){10, 3, 1}, NO_EVENTS));
    succeed(clEnqueueCopyImageToBuffer(queue, a, rig.buffer, origin, (size_t[]){10, 4, 1}, 0, NO_EVENTS));
    succeed(clEnqueueCopyBufferToImage(queue, rig.buffer, a, 0, origin, (size_t[]){10, 5, 1}, NO_EVENTS));
    succeed(clEnqueueFillImage(queue, a, (cl_uint[4]){0}, origin, (size_t[]){10, 6, 1}, NO_EVENTS));
    size_t pitch;
    void *mapped = clEnqueueMapImage(queue, a, CL_TRUE, CL_MAP_WRITE, origin, (size_t[]){10, 7, 1}, &pitch,
                                     NULL, NO_EVENTS, NULL);
    succeed(clEnqueueUnmapMemObject(queue, a, mapped, NO_EVENTS));
    succeed(clFinish(queue));
    succeed(clReleaseMemObject(a));
    succeed(clReleaseMemObject(b));
    rig_close(&rig);
}

void case_svm(char **words)
{
    const struct rig rig = rig_open(0);
    cl_command_queue queue = rig.queue;
    char *a = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, 1000, 0);
    char *b = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, 2000, 0);
    succeed(clEnqueueSVMMemcpy(queue, CL_TRUE, a + 500, host, 11, NO_EVENTS));
    succeed(clEnqueueSVMMemcpy(queue, CL_TRUE, host, a + 988, 12, NO_EVENTS));
    succeed(clEnqueueSVMMemcpy(queue, CL_FALSE, b, a, 13, NO_EVENTS));
    succeed(clEnqueueSVMMemcpy(queue, CL_TRUE, host, host + 100, 14, NO_EVENTS));
    succeed(clEnqueueSVMMemFill(queue, b, host, 1, 15, NO_EVENTS));
    succeed(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, a, 16, NO_EVENTS));
    succeed(clEnqueueSVMUnmap(queue, a, NO_EVENTS));
    succeed(clEnqueueSVMMigrateMem(queue, 2, (const void *[]){a, b}, (size_t[]){17, 0}, 0, NO_EVENTS));
    succeed(clEnqueueSVMFree(queue, 1, (void *[]){b}, NULL, NULL, NO_EVENTS));
    succeed(clFinish(queue));
    clSVMFree(rig.context, a);
    rig_close(&rig);
}
