/* Touches 20,000 fresh pages, and spins for 0.3 s on one line. */
#include <rocprofiler-sdk-roctx/roctx.h>

#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PAGES = 20000 };

__attribute__((noinline)) static void spin(void)
{
    const clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10;
    while (clock() < end)
        for (volatile int i = 0; i < 1000000; i++) /* the hot line */
            continue;
}

int main(void)
{
    const size_t page = (size_t)getpagesize();
    roctxRangePush("work");
    char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    spin();
    roctxRangePop();
    return 0;
}
