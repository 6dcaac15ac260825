/* Counters belong to a chip, which users know by its product or its compute capability. */
#pragma once

#include "base/error.h"

/* "H100" and "sm_90" give "GH100", and "MI300X" gives "gfx942". A name that is not known is given back.
 * NULL for one that several chips share. */
const char *chip_of_name(const char *name, struct error *error);
