/* Machine code to text, by ROCm's comgr or else by LLVM. Both are opened on first use.
 * WAVETAP_DISASSEMBLER names the one library, of either kind, to use instead. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct att_disassembler;

/* `number` is the low byte of a code object's ELF flags. The error is the same for every object of a GPU. */
struct att_disassembler *att_disassembler_create(unsigned number, struct error *error);
void att_disassembler_free(struct att_disassembler *disassembler);

/* Gives the size of the instruction that starts at `bytes`, and text that lasts until the next call.
 * Bytes that are no instruction give 0. */
size_t att_disassemble(struct att_disassembler *disassembler, const void *bytes, size_t size,
                       const char **text);
