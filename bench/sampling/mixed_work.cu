// Kernels that are hard to tell apart by sampling: short ones, and light ones between heavy ones.
// reads<M, S> reads M MiB that are not in cache, and each of its threads then does S FMAs.
// Usage: mixed_work ROUNDS [serial|graph|streams]
#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr size_t MIB = 1 << 20, POOL = 2048 * MIB;
constexpr int BLOCKS = 512, THREADS = 256;

template <int M, int S> __global__ void reads(const float4 *in, float *out)
{
    float sum = 0;
#pragma unroll 4
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < M * int(MIB / sizeof *in); i += BLOCKS * THREADS) {
        const float4 four = in[i];
        sum += four.x + four.y + four.z + four.w;
    }
#pragma unroll 16
    for (int i = 0; i < S; i++)
        sum = fmaf(sum, 0.999f, 0.5f);
    if (sum < 0)
        *out = sum;
}

static char *pool;
static size_t next;
static cudaStream_t streams[2];

template <int M, int S> static void launch(cudaStream_t stream)
{
    next = next + M * MIB > POOL ? 0 : next;
    reads<M, S><<<BLOCKS, THREADS, 0, stream>>>((float4 *)(pool + next), (float *)pool);
    next += M * MIB;
}

static void one_round(cudaStream_t first, cudaStream_t second)
{
    launch<256, 0>(first);
    launch<2, 6000>(second);
    launch<64, 0>(first);
    launch<16, 5000>(second);
    launch<4, 0>(first);
    launch<0, 30000>(second);
    launch<128, 0>(first);
    launch<32, 12000>(second);
    launch<96, 2000>(first);
    launch<0, 0>(second);
}

int main(int argc, char **argv)
{
    const int rounds = argc > 1 ? atoi(argv[1]) : 200;
    const char *mode = argc > 2 ? argv[2] : "serial";
    if (cudaMalloc(&pool, POOL) || cudaMemset(pool, 1, POOL) || cudaDeviceSynchronize())
        return 1;
    for (cudaStream_t &stream : streams)
        cudaStreamCreate(&stream);
    cudaGraphExec_t graph = nullptr;
    if (!strcmp(mode, "graph")) {
        cudaGraph_t captured;
        cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
        one_round(streams[0], streams[0]);
        cudaStreamEndCapture(streams[0], &captured);
        cudaGraphInstantiate(&graph, captured);
    }
    for (int i = 0; i < rounds; i++) {
        if (graph)
            cudaGraphLaunch(graph, streams[0]);
        else
            one_round(streams[0], streams[!strcmp(mode, "streams")]);
    }
    return cudaDeviceSynchronize() != cudaSuccess;
}
