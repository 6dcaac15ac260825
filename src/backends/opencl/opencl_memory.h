/* Buffers, images and shared virtual memory (SVM). A cl_mem has no address that we can see, so its handle
 * stands for one. */
#pragma once

#include "backends/opencl/opencl_layer.h"

/* The bytes from `pointer` to the end of its SVM allocation; 0 for ordinary host memory. */
size_t opencl_svm_extent(const void *pointer);

/* Notes that unmapping `pointer` will write `bytes` back to the device. */
void opencl_mapping_add(const void *pointer, size_t bytes);

/* Forgets the mapping, and gives those bytes or 0. */
size_t opencl_mapping_take(const void *pointer);
