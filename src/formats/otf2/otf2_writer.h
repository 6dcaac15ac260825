/* A canvas as an OTF2 archive: PATH.otf2, PATH.def and the folder PATH. A track is a location, a name is a
 * region, and the category and arguments are attributes. Arguments are all written as numbers, and
 * flows are left out. */
#pragma once

#include "base/error.h"
#include "formats/canvas.h"

/* `path` holds a slash. */
struct canvas *otf2_create(const char *path, const char *description, struct error *error);

/* Writes the definitions, reports the first write that failed, and frees the canvas. */
int otf2_close(struct canvas *canvas, struct error *error);
