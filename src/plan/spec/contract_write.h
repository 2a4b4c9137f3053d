/* A launch contract as JSON, and as the comment at the head of the PTX. */
#pragma once

#include "src/plan/spec/contract.h"

void contract_write_json(const Contract *c, Text *out);
void contract_write_comment(const Contract *c, Text *out);
const char *tensor_name(Tensor tensor);
const char *part_suffix(Part part); /* after the tensor's name, it names the argument */
