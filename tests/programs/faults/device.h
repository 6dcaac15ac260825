/* The least that a program does with a GPU, so that one set of faults runs on every back end. */
#pragma once

/* Starts the runtime. */
void device_open(void);

/* Launches one kernel, always the same. Both may be called from several threads. */
void device_launch(void);
void device_wait(void);
