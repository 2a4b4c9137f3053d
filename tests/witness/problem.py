"""Inputs for a witness, and the exact answer. Every sum is exact in f32, in any order."""

import numpy as np
from catalog import SCALE_BLOCKS, TYPE_BITS

# Some codes of each type, with their values. The sign is the top bit.
VALUES = {
    "bf16": {0x0000: 0, 0x3F80: 1, 0x4000: 2, 0x4040: 3},
    "f16": {0x0000: 0, 0x3C00: 1, 0x4000: 2, 0x4200: 3},
    "e4m3": {0x00: 0, 0x38: 1, 0x40: 2, 0x44: 3},
    "e5m2": {0x00: 0, 0x3C: 1, 0x40: 2, 0x42: 3},
    "e2m1": dict(enumerate([0, 0.5, 1, 1.5, 2, 3, 4, 6])),
    "ue8m0": {126: 0.5, 127: 1, 128: 2, 129: 4},
    "ue4m3": {0x30: 0.5, 0x38: 1, 0x3C: 1.5, 0x40: 2},
}


def draw(random, type_name, shape):
    picks = random.integers(len(VALUES[type_name]), size=shape)
    table = VALUES[type_name]
    return np.array(list(table))[picks], np.array(list(table.values()), float)[picks]


def operand(random, type_name, shape, mn_major):
    bits = TYPE_BITS[type_name]
    codes, values = draw(random, type_name, shape)
    negative = random.integers(2, size=shape)
    codes |= negative << (bits - 1)
    if bits == 4:
        codes = codes[:, 0::2] | codes[:, 1::2] << 4
    stored = (codes.T if mn_major else codes).astype("<u2" if bits == 16 else "u1")
    return stored.tobytes(), values * (1 - 2 * negative)


def scales(random, type_name, shape):
    """In memory they are chunks of 128 rows by 4 scales, with rows r, r + 32, ... side by side."""
    block = SCALE_BLOCKS[type_name]
    rows, count = shape[0], shape[1] // block
    codes, values = draw(random, type_name, (rows, count))
    chunks = codes.reshape(rows // 128, 4, 32, count // 4, 4).transpose(0, 3, 2, 1, 4)
    return chunks.astype("u1").tobytes(), values.repeat(block, axis=1)


def make(witness):
    """Returns the bytes of each input by name, and the answer."""
    random = np.random.default_rng(1)
    m, n, k = witness.shape
    inputs, factors = {}, []
    for name, type_name, rows in (("a", witness.a_type, m), ("b", witness.b_type, n)):
        inputs[name], values = operand(random, type_name, (rows, k), witness.mn_major)
        if witness.scale_type:
            inputs[f"{name}_scales"], by = scales(random, witness.scale_type, (rows, k))
            values *= by
        factors.append(values)
    return inputs, (factors[0] @ factors[1].T).astype("<f4")


def mismatch(output, answer):
    got = np.frombuffer(output, "<f4").reshape(answer.shape)
    wrong = np.argwhere(got != answer)
    if not len(wrong):
        return None
    at = tuple(wrong[0].tolist())
    return f"{len(wrong)} of {got.size} values are wrong; {at} is {got[at]}, not {answer[at]}"
