/* nccl_host MODULE...: opens each module privately, as Python does, and has it use NCCL. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        void *module = dlopen(paths[i], RTLD_NOW | RTLD_LOCAL);
        ((void (*)(void))dlsym(module, "use"))();
        if (i == 1)
            printf("got %d\n", ((int (*)(void))dlsym(module, "use_by_tail_call"))());
    }
    int (*const get_version)(int *) = dlsym(RTLD_DEFAULT, "ncclGetVersion");
    if (count == 1 && get_version)
        printf("got %d\n", get_version(&(int){0}));
    return 0;
}
