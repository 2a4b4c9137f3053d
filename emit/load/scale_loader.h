/* Who brings a K tile's scales into the pipeline, where TMA does not. */
#pragma once

#include "emit/cta/pipeline.h"

/* For all cp.async threads. */
void copy_scales(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot);
/* The role of a warp that does nothing else. */
void scale_loader(Emit *e, const Kernel *k);
