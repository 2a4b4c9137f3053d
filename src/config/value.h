/* A value in any of the spellings that people paste. */
#pragma once

#include "src/config/field.h"
#include "src/config/span.h"

/* Takes off quotes, brackets, a trailing comma, and a type as in `Int(2)` or `DType.bfloat16`. */
Span value_unwrap(Span text);

/* Takes the type off `Int = 2`, which is what follows the colon of a declaration. */
Span value_after_annotation(Span text);

bool value_is_auto(Span text);

/* Stores an int, float or Shape, as the domain says, if the unwrapped text is in the domain. */
bool value_parse(const Domain *domain, Span text, void *out);

/* With the fewest digits that read back as the same value. */
void value_write_real(float value, Text *out);
