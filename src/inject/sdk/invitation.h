#pragma once

/* Sets the variables through which runtimes that start later find this library, as the launcher would. */
void runtimes_invite(void);
