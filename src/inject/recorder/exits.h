#pragma once

/* Fetches the device's last work within a bound, and marks the log as ended. Async-signal-safe. */
void exits_end_recording(void);
