/* rocprofv3-avail: what this machine's devices can count and sample, in the layout that scripts parse. */
#pragma once

/* For rocprofv3 --list-avail. Gives the exit status. */
int avail_print_everything(void);
