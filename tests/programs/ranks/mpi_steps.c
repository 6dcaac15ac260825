/* Twenty steps of work, an exchange with the neighbours and a sum. Usage: mpi_steps SLOW_RANK */
#include "base/clock.h"

#include <mpi.h>
#include <rocprofiler-sdk-roctx/roctx.h>

#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size, wrong = 0;
    MPI_Comm half;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < 20; step++) {
        roctxRangePush("work");
        clock_sleep((rank == strtol(argv[1], NULL, 10) ? 30 : 1) * NS_PER_MS);
        roctxRangePop();

        const int left = (rank + size - 1) % size;
        int received, sum;
        MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, step, &received, 1, MPI_INT, left, step,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        wrong |= received != left || sum != size * (size - 1) / 2;
    }
    MPI_Barrier(half);
    MPI_Finalize();
    return wrong;
}
