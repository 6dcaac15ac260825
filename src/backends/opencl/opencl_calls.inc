/* Every function of cl_icd_dispatch that exists on Linux, with its role and parameters.
 *
 *   STATUS(name, role, ...)          returns a status
 *   CREATES(type, name, role, ...)   returns an object, and has a last parameter `cl_int *errcode_ret`
 *   POINTER(name, role, ...)         returns a pointer, and has no status
 *   VOID(name, role, ...)            returns nothing
 *
 * clUnloadCompiler, which has no parameters, is in opencl_calls.c. */

#define WAIT_LIST (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)
#define ANSWER (size_t, param_value_size), (void *, param_value), (size_t *, param_value_size_ret)

STATUS(clGetPlatformIDs, OTHER, (cl_uint, num_entries), (cl_platform_id *, platforms),
       (cl_uint *, num_platforms))
STATUS(clGetPlatformInfo, OTHER, (cl_platform_id, platform), (cl_platform_info, param_name), ANSWER)
STATUS(clGetDeviceIDs, OTHER, (cl_platform_id, platform), (cl_device_type, device_type),
       (cl_uint, num_entries), (cl_device_id *, devices), (cl_uint *, num_devices))
STATUS(clGetDeviceInfo, OTHER, (cl_device_id, device), (cl_device_info, param_name), ANSWER)
CREATES(cl_context, clCreateContext, OTHER, (const cl_context_properties *, properties),
        (cl_uint, num_devices), (const cl_device_id *, devices), (context_error_callback, pfn_notify),
        (void *, user_data))
CREATES(cl_context, clCreateContextFromType, OTHER, (const cl_context_properties *, properties),
        (cl_device_type, device_type), (context_error_callback, pfn_notify), (void *, user_data))
STATUS(clRetainContext, OTHER, (cl_context, context))
STATUS(clReleaseContext, OTHER, (cl_context, context))
STATUS(clGetContextInfo, OTHER, (cl_context, context), (cl_context_info, param_name), ANSWER)
CREATES(cl_command_queue, clCreateCommandQueue, OTHER, (cl_context, context), (cl_device_id, device),
        (cl_command_queue_properties, properties))
STATUS(clRetainCommandQueue, OTHER, (cl_command_queue, command_queue))
STATUS(clReleaseCommandQueue, OTHER, (cl_command_queue, command_queue))
STATUS(clGetCommandQueueInfo, OTHER, (cl_command_queue, command_queue), (cl_command_queue_info, param_name),
       ANSWER)
STATUS(clSetCommandQueueProperty, OTHER, (cl_command_queue, command_queue),
       (cl_command_queue_properties, properties), (cl_bool, enable),
       (cl_command_queue_properties *, old_properties))
CREATES(cl_mem, clCreateBuffer, OTHER, (cl_context, context), (cl_mem_flags, flags), (size_t, size),
        (void *, host_ptr))
CREATES(cl_mem, clCreateImage2D, OTHER, (cl_context, context), (cl_mem_flags, flags),
        (const cl_image_format *, image_format), (size_t, image_width), (size_t, image_height),
        (size_t, image_row_pitch), (void *, host_ptr))
CREATES(cl_mem, clCreateImage3D, OTHER, (cl_context, context), (cl_mem_flags, flags),
        (const cl_image_format *, image_format), (size_t, image_width), (size_t, image_height),
        (size_t, image_depth), (size_t, image_row_pitch), (size_t, image_slice_pitch), (void *, host_ptr))
STATUS(clRetainMemObject, OTHER, (cl_mem, memobj))
STATUS(clReleaseMemObject, OTHER, (cl_mem, memobj))
STATUS(clGetSupportedImageFormats, OTHER, (cl_context, context), (cl_mem_flags, flags),
       (cl_mem_object_type, image_type), (cl_uint, num_entries), (cl_image_format *, image_formats),
       (cl_uint *, num_image_formats))
STATUS(clGetMemObjectInfo, OTHER, (cl_mem, memobj), (cl_mem_info, param_name), ANSWER)
STATUS(clGetImageInfo, OTHER, (cl_mem, image), (cl_image_info, param_name), ANSWER)
CREATES(cl_sampler, clCreateSampler, OTHER, (cl_context, context), (cl_bool, normalized_coords),
        (cl_addressing_mode, addressing_mode), (cl_filter_mode, filter_mode))
STATUS(clRetainSampler, OTHER, (cl_sampler, sampler))
STATUS(clReleaseSampler, OTHER, (cl_sampler, sampler))
STATUS(clGetSamplerInfo, OTHER, (cl_sampler, sampler), (cl_sampler_info, param_name), ANSWER)
CREATES(cl_program, clCreateProgramWithSource, OTHER, (cl_context, context), (cl_uint, count),
        (const char **, strings), (const size_t *, lengths))
CREATES(cl_program, clCreateProgramWithBinary, OTHER, (cl_context, context), (cl_uint, num_devices),
        (const cl_device_id *, device_list), (const size_t *, lengths), (const unsigned char **, binaries),
        (cl_int *, binary_status))
STATUS(clRetainProgram, OTHER, (cl_program, program))
STATUS(clReleaseProgram, OTHER, (cl_program, program))
STATUS(clBuildProgram, OTHER, (cl_program, program), (cl_uint, num_devices),
       (const cl_device_id *, device_list), (const char *, options), (program_callback, pfn_notify),
       (void *, user_data))
STATUS(clGetProgramInfo, OTHER, (cl_program, program), (cl_program_info, param_name), ANSWER)
STATUS(clGetProgramBuildInfo, OTHER, (cl_program, program), (cl_device_id, device),
       (cl_program_build_info, param_name), ANSWER)
CREATES(cl_kernel, clCreateKernel, OTHER, (cl_program, program), (const char *, kernel_name))
STATUS(clCreateKernelsInProgram, OTHER, (cl_program, program), (cl_uint, num_kernels), (cl_kernel *, kernels),
       (cl_uint *, num_kernels_ret))
STATUS(clRetainKernel, OTHER, (cl_kernel, kernel))
STATUS(clReleaseKernel, OTHER, (cl_kernel, kernel))
STATUS(clSetKernelArg, OTHER, (cl_kernel, kernel), (cl_uint, arg_index), (size_t, arg_size),
       (const void *, arg_value))
STATUS(clGetKernelInfo, OTHER, (cl_kernel, kernel), (cl_kernel_info, param_name), ANSWER)
STATUS(clGetKernelWorkGroupInfo, OTHER, (cl_kernel, kernel), (cl_device_id, device),
       (cl_kernel_work_group_info, param_name), ANSWER)
STATUS(clWaitForEvents, WAITS, (cl_uint, num_events), (const cl_event *, event_list))
STATUS(clGetEventInfo, OTHER, (cl_event, event), (cl_event_info, param_name), ANSWER)
STATUS(clRetainEvent, OTHER, (cl_event, event))
STATUS(clReleaseEvent, OTHER, (cl_event, event))
STATUS(clGetEventProfilingInfo, OTHER, (cl_event, event), (cl_profiling_info, param_name), ANSWER)
STATUS(clFlush, OTHER, (cl_command_queue, command_queue))
STATUS(clFinish, WAITS, (cl_command_queue, command_queue))
STATUS(clEnqueueReadBuffer, SUBMITS, (cl_command_queue, command_queue), (cl_mem, buffer),
       (cl_bool, blocking_read), (size_t, offset), (size_t, size), (void *, ptr), WAIT_LIST)
STATUS(clEnqueueWriteBuffer, SUBMITS, (cl_command_queue, command_queue), (cl_mem, buffer),
       (cl_bool, blocking_write), (size_t, offset), (size_t, size), (const void *, ptr), WAIT_LIST)
STATUS(clEnqueueCopyBuffer, SUBMITS, (cl_command_queue, command_queue), (cl_mem, src_buffer),
       (cl_mem, dst_buffer), (size_t, src_offset), (size_t, dst_offset), (size_t, size), WAIT_LIST)
STATUS(clEnqueueReadImage, SUBMITS, (cl_command_queue, command_queue), (cl_mem, image),
       (cl_bool, blocking_read), (const size_t *, origin), (const size_t *, region), (size_t, row_pitch),
       (size_t, slice_pitch), (void *, ptr), WAIT_LIST)
STATUS(clEnqueueWriteImage, SUBMITS, (cl_command_queue, command_queue), (cl_mem, image),
       (cl_bool, blocking_write), (const size_t *, origin), (const size_t *, region),
       (size_t, input_row_pitch), (size_t, input_slice_pitch), (const void *, ptr), WAIT_LIST)
STATUS(clEnqueueCopyImage, SUBMITS, (cl_command_queue, command_queue), (cl_mem, src_image),
       (cl_mem, dst_image), (const size_t *, src_origin), (const size_t *, dst_origin),
       (const size_t *, region), WAIT_LIST)
STATUS(clEnqueueCopyImageToBuffer, SUBMITS, (cl_command_queue, command_queue), (cl_mem, src_image),
       (cl_mem, dst_buffer), (const size_t *, src_origin), (const size_t *, region), (size_t, dst_offset),
       WAIT_LIST)
STATUS(clEnqueueCopyBufferToImage, SUBMITS, (cl_command_queue, command_queue), (cl_mem, src_buffer),
       (cl_mem, dst_image), (size_t, src_offset), (const size_t *, dst_origin), (const size_t *, region),
       WAIT_LIST)
CREATES(void *, clEnqueueMapBuffer, SUBMITS, (cl_command_queue, command_queue), (cl_mem, buffer),
        (cl_bool, blocking_map), (cl_map_flags, map_flags), (size_t, offset), (size_t, size), WAIT_LIST)
CREATES(void *, clEnqueueMapImage, SUBMITS, (cl_command_queue, command_queue), (cl_mem, image),
        (cl_bool, blocking_map), (cl_map_flags, map_flags), (const size_t *, origin),
        (const size_t *, region), (size_t *, image_row_pitch), (size_t *, image_slice_pitch), WAIT_LIST)
STATUS(clEnqueueUnmapMemObject, SUBMITS, (cl_command_queue, command_queue), (cl_mem, memobj),
       (void *, mapped_ptr), WAIT_LIST)
STATUS(clEnqueueNDRangeKernel, SUBMITS, (cl_command_queue, command_queue), (cl_kernel, kernel),
       (cl_uint, work_dim), (const size_t *, global_work_offset), (const size_t *, global_work_size),
       (const size_t *, local_work_size), WAIT_LIST)
STATUS(clEnqueueTask, SUBMITS, (cl_command_queue, command_queue), (cl_kernel, kernel), WAIT_LIST)
STATUS(clEnqueueNativeKernel, SUBMITS, (cl_command_queue, command_queue), (native_function, user_func),
       (void *, args), (size_t, cb_args), (cl_uint, num_mem_objects), (const cl_mem *, mem_list),
       (const void **, args_mem_loc), WAIT_LIST)
STATUS(clEnqueueMarker, OTHER, (cl_command_queue, command_queue), (cl_event *, event))
STATUS(clEnqueueWaitForEvents, OTHER, (cl_command_queue, command_queue), (cl_uint, num_events),
       (const cl_event *, event_list))
STATUS(clEnqueueBarrier, OTHER, (cl_command_queue, command_queue))
POINTER(clGetExtensionFunctionAddress, OTHER, (const char *, func_name))
CREATES(cl_mem, clCreateFromGLBuffer, OTHER, (cl_context, context), (cl_mem_flags, flags),
        (cl_GLuint, bufobj))
CREATES(cl_mem, clCreateFromGLTexture2D, OTHER, (cl_context, context), (cl_mem_flags, flags),
        (cl_GLenum, target), (cl_GLint, miplevel), (cl_GLuint, texture))
CREATES(cl_mem, clCreateFromGLTexture3D, OTHER, (cl_context, context), (cl_mem_flags, flags),
        (cl_GLenum, target), (cl_GLint, miplevel), (cl_GLuint, texture))
CREATES(cl_mem, clCreateFromGLRenderbuffer, OTHER, (cl_context, context), (cl_mem_flags, flags),
        (cl_GLuint, renderbuffer))
STATUS(clGetGLObjectInfo, OTHER, (cl_mem, memobj), (cl_gl_object_type *, gl_object_type),
       (cl_GLuint *, gl_object_name))
STATUS(clGetGLTextureInfo, OTHER, (cl_mem, memobj), (cl_gl_texture_info, param_name), ANSWER)
STATUS(clEnqueueAcquireGLObjects, OTHER, (cl_command_queue, command_queue), (cl_uint, num_objects),
       (const cl_mem *, mem_objects), WAIT_LIST)
STATUS(clEnqueueReleaseGLObjects, OTHER, (cl_command_queue, command_queue), (cl_uint, num_objects),
       (const cl_mem *, mem_objects), WAIT_LIST)
STATUS(clGetGLContextInfoKHR, OTHER, (const cl_context_properties *, properties),
       (cl_gl_context_info, param_name), ANSWER)
STATUS(clSetEventCallback, OTHER, (cl_event, event), (cl_int, command_exec_callback_type),
       (event_callback, pfn_notify), (void *, user_data))
CREATES(cl_mem, clCreateSubBuffer, OTHER, (cl_mem, buffer), (cl_mem_flags, flags),
        (cl_buffer_create_type, buffer_create_type), (const void *, buffer_create_info))
STATUS(clSetMemObjectDestructorCallback, OTHER, (cl_mem, memobj), (memory_callback, pfn_notify),
       (void *, user_data))
CREATES(cl_event, clCreateUserEvent, OTHER, (cl_context, context))
STATUS(clSetUserEventStatus, OTHER, (cl_event, event), (cl_int, execution_status))
STATUS(clEnqueueReadBufferRect, SUBMITS, (cl_command_queue, command_queue), (cl_mem, buffer),
       (cl_bool, blocking_read), (const size_t *, buffer_origin), (const size_t *, host_origin),
       (const size_t *, region), (size_t, buffer_row_pitch), (size_t, buffer_slice_pitch),
       (size_t, host_row_pitch), (size_t, host_slice_pitch), (void *, ptr), WAIT_LIST)
STATUS(clEnqueueWriteBufferRect, SUBMITS, (cl_command_queue, command_queue), (cl_mem, buffer),
       (cl_bool, blocking_write), (const size_t *, buffer_origin), (const size_t *, host_origin),
       (const size_t *, region), (size_t, buffer_row_pitch), (size_t, buffer_slice_pitch),
       (size_t, host_row_pitch), (size_t, host_slice_pitch), (const void *, ptr), WAIT_LIST)
STATUS(clEnqueueCopyBufferRect, SUBMITS, (cl_command_queue, command_queue), (cl_mem, src_buffer),
       (cl_mem, dst_buffer), (const size_t *, src_origin), (const size_t *, dst_origin),
       (const size_t *, region), (size_t, src_row_pitch), (size_t, src_slice_pitch), (size_t, dst_row_pitch),
       (size_t, dst_slice_pitch), WAIT_LIST)
STATUS(clCreateSubDevicesEXT, OTHER, (cl_device_id, in_device),
       (const cl_device_partition_property_ext *, properties), (cl_uint, num_entries),
       (cl_device_id *, out_devices), (cl_uint *, num_devices))
STATUS(clRetainDeviceEXT, OTHER, (cl_device_id, device))
STATUS(clReleaseDeviceEXT, OTHER, (cl_device_id, device))
CREATES(cl_event, clCreateEventFromGLsyncKHR, OTHER, (cl_context, context), (cl_GLsync, sync))
STATUS(clCreateSubDevices, OTHER, (cl_device_id, in_device),
       (const cl_device_partition_property *, properties), (cl_uint, num_devices),
       (cl_device_id *, out_devices), (cl_uint *, num_devices_ret))
STATUS(clRetainDevice, OTHER, (cl_device_id, device))
STATUS(clReleaseDevice, OTHER, (cl_device_id, device))
CREATES(cl_mem, clCreateImage, OTHER, (cl_context, context), (cl_mem_flags, flags),
        (const cl_image_format *, image_format), (const cl_image_desc *, image_desc), (void *, host_ptr))
CREATES(cl_program, clCreateProgramWithBuiltInKernels, OTHER, (cl_context, context), (cl_uint, num_devices),
        (const cl_device_id *, device_list), (const char *, kernel_names))
STATUS(clCompileProgram, OTHER, (cl_program, program), (cl_uint, num_devices),
       (const cl_device_id *, device_list), (const char *, options), (cl_uint, num_input_headers),
       (const cl_program *, input_headers), (const char **, header_include_names),
       (program_callback, pfn_notify), (void *, user_data))
CREATES(cl_program, clLinkProgram, OTHER, (cl_context, context), (cl_uint, num_devices),
        (const cl_device_id *, device_list), (const char *, options), (cl_uint, num_input_programs),
        (const cl_program *, input_programs), (program_callback, pfn_notify), (void *, user_data))
STATUS(clUnloadPlatformCompiler, OTHER, (cl_platform_id, platform))
STATUS(clGetKernelArgInfo, OTHER, (cl_kernel, kernel), (cl_uint, arg_indx), (cl_kernel_arg_info, param_name),
       ANSWER)
STATUS(clEnqueueFillBuffer, SUBMITS, (cl_command_queue, command_queue), (cl_mem, buffer),
       (const void *, pattern), (size_t, pattern_size), (size_t, offset), (size_t, size), WAIT_LIST)
STATUS(clEnqueueFillImage, SUBMITS, (cl_command_queue, command_queue), (cl_mem, image),
       (const void *, fill_color), (const size_t *, origin), (const size_t *, region), WAIT_LIST)
STATUS(clEnqueueMigrateMemObjects, SUBMITS, (cl_command_queue, command_queue), (cl_uint, num_mem_objects),
       (const cl_mem *, mem_objects), (cl_mem_migration_flags, flags), WAIT_LIST)
STATUS(clEnqueueMarkerWithWaitList, OTHER, (cl_command_queue, command_queue), WAIT_LIST)
STATUS(clEnqueueBarrierWithWaitList, OTHER, (cl_command_queue, command_queue), WAIT_LIST)
POINTER(clGetExtensionFunctionAddressForPlatform, OTHER, (cl_platform_id, platform),
        (const char *, func_name))
CREATES(cl_mem, clCreateFromGLTexture, OTHER, (cl_context, context), (cl_mem_flags, flags),
        (cl_GLenum, target), (cl_GLint, miplevel), (cl_GLuint, texture))
CREATES(cl_mem, clCreateFromEGLImageKHR, OTHER, (cl_context, context), (CLeglDisplayKHR, egldisplay),
        (CLeglImageKHR, eglimage), (cl_mem_flags, flags), (const cl_egl_image_properties_khr *, properties))
STATUS(clEnqueueAcquireEGLObjectsKHR, OTHER, (cl_command_queue, command_queue), (cl_uint, num_objects),
       (const cl_mem *, mem_objects), WAIT_LIST)
STATUS(clEnqueueReleaseEGLObjectsKHR, OTHER, (cl_command_queue, command_queue), (cl_uint, num_objects),
       (const cl_mem *, mem_objects), WAIT_LIST)
CREATES(cl_event, clCreateEventFromEGLSyncKHR, OTHER, (cl_context, context), (CLeglSyncKHR, sync),
        (CLeglDisplayKHR, display))
CREATES(cl_command_queue, clCreateCommandQueueWithProperties, OTHER, (cl_context, context),
        (cl_device_id, device), (const cl_queue_properties *, properties))
CREATES(cl_mem, clCreatePipe, OTHER, (cl_context, context), (cl_mem_flags, flags),
        (cl_uint, pipe_packet_size), (cl_uint, pipe_max_packets), (const cl_pipe_properties *, properties))
STATUS(clGetPipeInfo, OTHER, (cl_mem, pipe), (cl_pipe_info, param_name), ANSWER)
POINTER(clSVMAlloc, OTHER, (cl_context, context), (cl_svm_mem_flags, flags), (size_t, size),
        (cl_uint, alignment))
VOID(clSVMFree, OTHER, (cl_context, context), (void *, svm_pointer))
STATUS(clEnqueueSVMFree, OTHER, (cl_command_queue, command_queue), (cl_uint, num_svm_pointers),
       (void **, svm_pointers), (svm_free_callback, pfn_free_func), (void *, user_data), WAIT_LIST)
STATUS(clEnqueueSVMMemcpy, SUBMITS, (cl_command_queue, command_queue), (cl_bool, blocking_copy),
       (void *, dst_ptr), (const void *, src_ptr), (size_t, size), WAIT_LIST)
STATUS(clEnqueueSVMMemFill, SUBMITS, (cl_command_queue, command_queue), (void *, svm_ptr),
       (const void *, pattern), (size_t, pattern_size), (size_t, size), WAIT_LIST)
STATUS(clEnqueueSVMMap, SUBMITS, (cl_command_queue, command_queue), (cl_bool, blocking_map),
       (cl_map_flags, flags), (void *, svm_ptr), (size_t, size), WAIT_LIST)
STATUS(clEnqueueSVMUnmap, SUBMITS, (cl_command_queue, command_queue), (void *, svm_ptr), WAIT_LIST)
CREATES(cl_sampler, clCreateSamplerWithProperties, OTHER, (cl_context, context),
        (const cl_sampler_properties *, sampler_properties))
STATUS(clSetKernelArgSVMPointer, OTHER, (cl_kernel, kernel), (cl_uint, arg_index), (const void *, arg_value))
STATUS(clSetKernelExecInfo, OTHER, (cl_kernel, kernel), (cl_kernel_exec_info, param_name),
       (size_t, param_value_size), (const void *, param_value))
STATUS(clGetKernelSubGroupInfoKHR, OTHER, (cl_kernel, in_kernel), (cl_device_id, in_device),
       (cl_kernel_sub_group_info, param_name), (size_t, input_value_size), (const void *, input_value),
       ANSWER)
CREATES(cl_kernel, clCloneKernel, OTHER, (cl_kernel, source_kernel))
CREATES(cl_program, clCreateProgramWithIL, OTHER, (cl_context, context), (const void *, il), (size_t, length))
STATUS(clEnqueueSVMMigrateMem, SUBMITS, (cl_command_queue, command_queue), (cl_uint, num_svm_pointers),
       (const void **, svm_pointers), (const size_t *, sizes), (cl_mem_migration_flags, flags), WAIT_LIST)
STATUS(clGetDeviceAndHostTimer, OTHER, (cl_device_id, device), (cl_ulong *, device_timestamp),
       (cl_ulong *, host_timestamp))
STATUS(clGetHostTimer, OTHER, (cl_device_id, device), (cl_ulong *, host_timestamp))
STATUS(clGetKernelSubGroupInfo, OTHER, (cl_kernel, kernel), (cl_device_id, device),
       (cl_kernel_sub_group_info, param_name), (size_t, input_value_size), (const void *, input_value),
       ANSWER)
STATUS(clSetDefaultDeviceCommandQueue, OTHER, (cl_context, context), (cl_device_id, device),
       (cl_command_queue, command_queue))
STATUS(clSetProgramReleaseCallback, OTHER, (cl_program, program), (program_callback, pfn_notify),
       (void *, user_data))
STATUS(clSetProgramSpecializationConstant, OTHER, (cl_program, program), (cl_uint, spec_id),
       (size_t, spec_size), (const void *, spec_value))
CREATES(cl_mem, clCreateBufferWithProperties, OTHER, (cl_context, context),
        (const cl_mem_properties *, properties), (cl_mem_flags, flags), (size_t, size), (void *, host_ptr))
CREATES(cl_mem, clCreateImageWithProperties, OTHER, (cl_context, context),
        (const cl_mem_properties *, properties), (cl_mem_flags, flags),
        (const cl_image_format *, image_format), (const cl_image_desc *, image_desc), (void *, host_ptr))
STATUS(clSetContextDestructorCallback, OTHER, (cl_context, context), (context_callback, pfn_notify),
       (void *, user_data))

#undef WAIT_LIST
#undef ANSWER
