/* Turns CUPTI off while no tool listens, so that a paused program runs at full speed. */
#pragma once

/* On the polling thread: rests once nobody has listened for a while. Programs that pause for a part of each
 * step stay awake, since waking is slow. */
void cuda_rest_if_unheard(void);

/* Before a context starts. */
void cuda_wake(void);
