#pragma once

#include "backends/pc_sampling.h"

extern const struct pc_driver cpu_pc_driver;
