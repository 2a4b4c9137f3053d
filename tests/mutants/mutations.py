"""Mechanical ways to break one instruction of a kernel."""

import re
from dataclasses import dataclass, replace

STATEMENT = re.compile(r"\s*(@\S+ )?([a-z][\w.:]*) ?(.*);")
OPERAND = re.compile(r"\[[^\]]*\]|\{[^}]*\}|[^,\s]+")
SYNCHRONIZING = re.compile(
    r"mbarrier\.|bar\.|barrier\.|fence\.|griddepcontrol\.wait|cp\.async\.mbarrier"
    r"|[\w.]*(commit|wait)_(group|all)|wgmma\.fence|tcgen05\.(fence|wait|commit|dealloc)"
)


@dataclass(frozen=True)
class Instruction:
    guard: str
    opcode: str
    operands: tuple[str, ...]

    def __str__(self):
        return f"{self.guard}{self.opcode} {', '.join(self.operands)}".strip() + ";"

    def matches(self, pattern):
        return re.match(pattern, self.opcode)

    def with_operand(self, index, text):
        operands = list(self.operands)
        operands[index] = text
        return replace(self, operands=tuple(operands))

    def altered(self, index, operation, amount):
        """The instruction with `operation` applied to an operand, or to an address in one."""
        operand, bits = self.operands[index], operation[-2:]
        base, _, offset = operand.strip("[]").partition("+")
        changed = f"[%mutant+{offset or 0}]" if operand.startswith("[") else "%mutant"
        prepare = f".reg .b{bits} %mutant; {operation} %mutant, {base}, {amount};"
        return f"{{ {prepare} {self.with_operand(index, changed)} }}"


def parse(line):
    found = STATEMENT.fullmatch(line)
    return found and Instruction(found[1] or "", found[2], tuple(OPERAND.findall(found[3])))


# Each of these yields what it changes, and the new text.


def drops(it):
    if it.matches(r"mbarrier\.(try|test)_wait"):
        yield "drop", f"{it.guard}setp.eq.u32 {it.operands[0]}, 0, 0;"
    elif it.matches(SYNCHRONIZING) or it.matches(r"tcgen05\.(cp|st)"):
        yield "drop", ""


def phases(it):
    if it.matches(r"mbarrier\.\w+_wait\.parity"):
        yield "flip the phase", it.altered(2, "xor.b32", 1)
    if it.matches(r"xor") and "phase" in it.operands[0]:
        yield "never flip the phase", ""


def counts(it):
    steps = {r"mbarrier\.init": 1, r"mbarrier\..*expect_tx": 16}
    if len(it.operands) == 2:
        steps[r"bar(rier)?\.(sync|arrive)"] = 32
    for pattern, step in steps.items():
        if it.matches(pattern):
            yield "raise the count", it.altered(-1, "add.s32", step)
            yield "lower the count", it.altered(-1, "sub.s32", step)
    if it.matches(r".*wait_group"):
        yield "wait for one fewer", it.with_operand(0, str(int(it.operands[0]) + 1))
    if it.matches(r"tcgen05\.dealloc"):
        yield "free other columns", it.altered(1, "shl.b32", 1)


def signals(it):
    if it.matches(r"(cp\.async|tcgen05\.commit).*multicast"):
        index = 3 if it.matches("cp") else 1
        yield "leave a CTA out of the mask", it.altered(index, "and.b16", 0xFFFD)
    if it.matches(r"tcgen05\.commit") and len(it.operands) == 1:
        yield (
            "arrive at once",
            f"{it.guard}mbarrier.arrive.shared::cluster.b64 _, {it.operands[0]};",
        )
    if it.matches(r"cp\.async.*cta_group::2"):
        yield "signal the peer's barrier", it.altered(2, "xor.b32", 1 << 24)
    narrowed = re.sub(r"\.(acquire|release)\.cluster", "", it.opcode)
    if it.matches("mbarrier") and narrowed != it.opcode:
        yield "narrow the scope", replace(it, opcode=narrowed)
    if it.matches(r"elect"):
        yield "elect every lane", f"setp.eq.u32 {it.operands[0].split('|')[1]}, 0, 0;"


MATRIX_FIELDS = {"start": 1 << 3, "stride": 1 << 35, "swizzle": 3 << 62}
INSTRUCTION_FIELDS = {"A's type": 1 << 7, "A's major": 1 << 15, "B's major": 1 << 16}
INSTRUCTION_FIELDS |= {"N": 1 << 18, "M": 3 << 26}
SCALE_FIELDS = {"A's scale id": 1 << 30, "B's scale id": 1 << 5}


def descriptors(it):
    fifth = it.matches(r"tcgen05\.mma")
    if fifth or it.matches(r"wgmma\.mma"):
        for index, side in ((1, "A"), (2, "B")):
            for field, mask in (MATRIX_FIELDS | ({"bit 46": 1 << 46} if fifth else {})).items():
                if not it.operands[index].startswith(("{", "[")):
                    yield f"change {side}'s {field}", it.altered(index, "xor.b64", hex(mask))
    if fifth:
        scaled = "block_scale" in it.opcode
        for field, mask in (INSTRUCTION_FIELDS | (SCALE_FIELDS if scaled else {})).items():
            yield f"change {field}", it.altered(3, "xor.b32", mask)
        always = it.with_operand(-1, "%mutant")
        yield "always accumulate", f"{{ .reg .pred %mutant; setp.eq.u32 %mutant, 0, 0; {always} }}"
    if fifth and it.operands[1].startswith("["):
        yield "multiply other columns", it.altered(1, "add.s32", 8)
    if it.matches(r"tcgen05\.st"):
        yield "store other columns", it.altered(0, "add.s32", 8)
    if it.matches(r"tcgen05\.ld"):
        yield "load another warp's lanes", it.altered(1, "xor.b32", 32 << 16)
        yield "load other columns", it.altered(1, "add.s32", 8)


@dataclass(frozen=True)
class Mutant:
    change: str
    entry: str
    line: int  # from 1
    place: str  # the section's comment, then the instruction between its synchronizing neighbours
    ptx: str


def place_of(lines, index):
    def nearest(others):
        found = (it for it in map(parse, others) if it and it.matches(SYNCHRONIZING))
        return next(found, "")

    comments = (line.strip() for line in lines[index::-1] if line.lstrip().startswith("//"))
    before, after = nearest(lines[index - 1 :: -1]), nearest(lines[index + 1 :])
    return f"{next(comments, '')} | {before} >>> {lines[index].strip()} <<< {after}"


def mutants_of(ptx):
    """Descriptors change only in the first instruction of each form: the others are its copies."""
    lines, forms, entry = ptx.splitlines(), set(), ""
    for index, it in enumerate(map(parse, lines)):
        if lines[index].startswith(".visible .entry"):
            entry = lines[index].split()[-1]
        if not it:
            continue
        rules = [drops, phases, counts, signals] + ([] if it.opcode in forms else [descriptors])
        forms.add(it.opcode)
        for change, text in (mutation for rule in rules for mutation in rule(it)):
            broken = "\n".join([*lines[:index], str(text), *lines[index + 1 :], ""])
            yield Mutant(change, entry, index + 1, place_of(lines, index), broken)
