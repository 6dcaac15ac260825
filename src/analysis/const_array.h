/* array_for_each for arrays inside const structs too, where the type of `items` is itself const. */
#pragma once

#include "base/array.h"

#undef array_for_each
#define array_for_each(item, array)                                                                          \
    for (__typeof__(*(array)->items) *item = (array)->items; item && item < (array)->items + (array)->count; \
         item++)
