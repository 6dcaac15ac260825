/* Keeps for good the names of the ranges in which graph nodes were made, each path once. */
#pragma once

#include <wavetap/sdk.h>

/* The range `name` inside `outer`. With no room left it gives `outer`, and a notice. */
const wavetap_captured_range_t *captured_range(const wavetap_captured_range_t *outer, const char *name);
