"""The Blackwell-only instruction forms and descriptor modes that a kernel uses."""

import re

OPCODE = re.compile(r"\b(?:tcgen05|clusterlaunchcontrol)\.[\w.:]+|\bcp\.[\w.:]*cta_group[\w.:]+")

# Modifiers that change nothing particular to Blackwell: a repeat count, a tensor's rank, a hint.
NEUTRAL = re.compile(r"x\d+|\dd|tile|L2::cache_hint")

# The ISA defines these as aliases, and tests/golden/ptxas.sh shows that they assemble alike.
ALIASES = {"scale_vec::1X": "block32", "scale_vec::2X": "block32", "scale_vec::4X": "block16"}


def of_text(ptx):
    """Fences are left out: they compute nothing, and no other producer emits them."""
    forms = set()
    for opcode in OPCODE.findall(re.sub(r"//.*", "", ptx)):
        family, name, *modifiers = opcode.split(".")
        if not name.startswith("fence"):
            kept = sorted(
                ALIASES.get(word, word) for word in modifiers if not NEUTRAL.fullmatch(word)
            )
            forms.add(".".join([family, name, *kept]))
    return forms


def of_census(path):
    """The simulator wrote down the descriptors' modes as it ran."""
    return set(path.read_text().splitlines()) if path.exists() else set()
