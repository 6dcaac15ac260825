#pragma once

#include "fuzz.h"

/* Writes a few steps of a small job, with every kind of record, into the round's folder. One record in
 * `rarity` has a wrong field, or is left out or repeated; with 0, none. */
void trace_invent(struct fuzz *fuzz, unsigned processes, unsigned steps, unsigned rarity);
