/* Three parallel regions of two threads, each with 5 singles, 5 tasks and 2 critical sections. */
#include <stdio.h>

int main(void)
{
    int total = 0;
    for (int region = 0; region < 3; region++) {
#pragma omp parallel num_threads(2)
        {
            for (int i = 0; i < 5; i++) {
#pragma omp single
#pragma omp task
                __atomic_fetch_add(&total, 1, __ATOMIC_RELAXED);
            }
#pragma omp critical
            total += 100;
        }
    }
    printf("%d\n", total);
    return 0;
}
