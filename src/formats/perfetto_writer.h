/* A canvas in Perfetto's protobuf trace format. */
#pragma once

#include "base/output.h"
#include "formats/canvas.h"

/* `out` stays the caller's, to close after perfetto_free. */
struct canvas *perfetto_create(struct output *out);
void perfetto_free(struct canvas *canvas);
