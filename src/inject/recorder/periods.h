/* Pauses the recorder between collection periods. */
#pragma once

void periods_read_settings(void);

/* Does nothing if there are none. Otherwise this process, and each that it forks, gets a thread for them. */
void periods_keep(void);
