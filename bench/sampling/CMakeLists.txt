add_cuda_program(mixed_work bench mixed_work.cu)
