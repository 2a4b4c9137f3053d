/*
 * FlatmmSn, the down projection of a fused MoE layer. A block of tokens by a slice of K stays on
 * chip while the weights stream by. It is a swapped, grouped GEMM whose pipeline is one slice long,
 * so that the tokens' part of each stage is still right when the next tile's weights arrive.
 */
#pragma once

#include "src/plan/builder/planning.h"

Status plan_flatmm_sn(Planning *p);
