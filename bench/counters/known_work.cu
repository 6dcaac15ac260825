// Three kernels whose work is known on paper. Usage: known_work [ROUNDS]
//
//   stream_add  reads 512 MiB and writes 256 MiB, in 2,097,152 warps
//   fma_chain   does 1056 x 256 x 65,536 = 17,716,740,096 FMAs
//   bump        adds 1 to a total, which must equal the rounds whatever a profiler replays
#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void stream_add(const float *a, const float *b, float *sum)
{
    const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
    sum[i] = a[i] + b[i];
}

__global__ void fma_chain(float *out, float factor)
{
    float x = threadIdx.x;
#pragma unroll 64
    for (int i = 0; i < 65536; i++)
        x = fmaf(x, factor, 0.5f);
    out[blockIdx.x * blockDim.x + threadIdx.x] = x;
}

__global__ void bump(int *total)
{
    ++*total;
}

int main(int argc, char **argv)
{
    constexpr size_t count = 1 << 26, bytes = count * sizeof(float);
    const int rounds = argc > 1 ? atoi(argv[1]) : 10;
    float *a, *b, *sum;
    int *total, bumped = 0;
    if (cudaMalloc(&a, bytes) || cudaMalloc(&b, bytes) || cudaMalloc(&sum, bytes) ||
        cudaMalloc(&total, sizeof *total))
        return EXIT_FAILURE;
    cudaMemset(a, 1, bytes);
    cudaMemset(b, 2, bytes);
    cudaMemset(total, 0, sizeof *total);

    const auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < rounds; round++) {
        stream_add<<<count / 256, 256>>>(a, b, sum);
        fma_chain<<<1056, 256>>>(sum, 0.999f);
        bump<<<1, 1>>>(total);
    }
    cudaMemcpy(&bumped, total, sizeof bumped, cudaMemcpyDeviceToHost);
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    printf("rounds=%d bumped=%d ms=%.2f\n", rounds, bumped, took.count());
    return bumped == rounds ? EXIT_SUCCESS : EXIT_FAILURE;
}
