"""Every witness: a product C = A x B^T in f32, and how some producer is asked to compute it."""

from dataclasses import dataclass

TYPE_BITS = {"bf16": 16, "f16": 16, "e4m3": 8, "e5m2": 8, "e2m1": 4}
SCALE_BLOCKS = {"ue8m0": 32, "ue4m3": 16}


@dataclass(frozen=True)
class Witness:
    name: str
    kernel: str  # "cutlass", or a function of triton_kernels.py
    sm: int = 100
    a_type: str = "bf16"
    b_type: str = "bf16"
    scale_type: str | None = None
    mn_major: bool = False  # A is [K,M] and B is [K,N]
    tile: tuple[int, int] = (128, 128)  # of one MMA group
    mma_n: int | None = None  # if several MMAs share the tile
    group: int = 1  # CTAs in an MMA
    cluster: tuple[int, int] = (1, 1)  # CTAs
    swizzle: int = 128  # bytes
    load_shape: str = "32x32b"
    store_shape: str | None = None  # by which A goes to tensor memory, if it does
    widens: bool = False  # A is converted to B's type in registers
    specialized: bool = False
    launch_control: bool = False
    cluster_tiles: tuple[int, int] = (2, 1)  # clusters in the grid

    @property
    def cluster_tile(self) -> tuple[int, int]:
        return self.tile[0] * self.cluster[0] // self.group, self.tile[1] * self.cluster[1]

    @property
    def tile_k(self) -> int:
        return 128 * 8 // TYPE_BITS[self.a_type]

    @property
    def shape(self) -> tuple[int, int, int]:
        """Five steps in K, so that every ring of stages wraps."""
        (rows, columns), (down, across) = self.cluster_tile, self.cluster_tiles
        return rows * down, columns * across, 5 * self.tile_k


E4M3 = {"a_type": "e4m3", "b_type": "e5m2"}
E5M2 = {"a_type": "e5m2", "b_type": "e4m3"}
E2M1 = {"a_type": "e2m1", "b_type": "e2m1"}
F16 = {"a_type": "f16", "b_type": "f16"}
SCALED = {
    "mxfp8": {**E4M3, "scale_type": "ue8m0"},
    "mxfp8-e5m2": {**E5M2, "scale_type": "ue8m0"},
    "mxfp4": {**E2M1, "scale_type": "ue8m0"},
    "nvfp4": {**E2M1, "scale_type": "ue4m3"},
}
PAIR = {"group": 2, "cluster": (2, 1), "tile": (256, 128)}
WAVES = {"launch_control": True, "cluster_tiles": (4, 3)}  # more clusters than are resident

TRITON = [
    Witness("triton-sm80", "by_pointers", sm=80, tile=(64, 64)),
    Witness("triton-sm80-mn-major", "by_pointers", sm=80, tile=(64, 64), mn_major=True, **F16),
    Witness("triton-sm89-fp8", "by_pointers", sm=89, tile=(64, 64), **E4M3),
    Witness("triton-sm90", "by_descriptors", sm=90),
    Witness("triton-sm90-mn-major", "by_descriptors", sm=90, mn_major=True, **F16),
    Witness("triton-sm90-fp8", "by_descriptors", sm=90, **E4M3),
    *(
        Witness(f"triton-sm{sm}-widens-to-{wide}", "by_pointers", sm, "e4m3", wide, widens=True)
        for sm in (89, 90)
        for wide in ("bf16", "f16")
    ),
    Witness("triton-sm100", "by_descriptors"),
    Witness("triton-sm100-m64", "by_descriptors", tile=(64, 64), **F16),
    Witness("triton-sm100-specialized", "by_descriptors", specialized=True),
]

GLUON = [
    *(
        Witness(
            f"gluon-{name}-{major}-swizzle{swizzle}",
            "by_hand",
            tile=(128, 64),
            swizzle=swizzle,
            mn_major=major == "mn",
            **types,
        )
        for name, types in {"bf16": {}, "fp8": E4M3}.items()
        for major in ("k", "mn")
        for swizzle in (0, 32, 64)
    ),
    Witness("gluon-fp8-mn-swizzle128", "by_hand", mn_major=True, load_shape="16x128b", **E5M2),
    Witness("gluon-16x256b", "by_hand", load_shape="16x256b"),
    Witness("gluon-m64-16x256b", "by_hand", tile=(64, 64), load_shape="16x256b"),
    Witness("gluon-16x64b", "by_hand", tile=(128, 32), load_shape="16x64b"),
    Witness("gluon-a-in-tmem", "by_hand", store_shape="16x128b"),
    Witness("gluon-a-in-tmem-f16", "by_hand", tile=(128, 16), store_shape="32x32b", **F16),
    Witness("gluon-multicast", "by_hand", cluster=(2, 1), tile=(128, 64)),
    Witness(
        "gluon-launch-control", "by_hand", tile=(64, 32), launch_control=True, cluster_tiles=(12, 8)
    ),
    Witness("gluon-mxfp8-n64", "by_hand", mma_n=64, **SCALED["mxfp8"]),
    Witness("gluon-nvfp4-n64", "by_hand", mma_n=64, **SCALED["nvfp4"]),
    Witness("gluon-pair-fp8", "by_hand", **PAIR, **E5M2),
    *(
        Witness(f"gluon-{name}", "by_hand", tile=(128, 256), **form)
        for name, form in SCALED.items()
    ),
    *(
        Witness(f"gluon-pair-{name}", "by_hand", **PAIR, **SCALED[name])
        for name in ("mxfp8", "mxfp4", "nvfp4")
    ),
]

CUTLASS = [
    Witness("cutlass-m256", "cutlass", group=2, cluster=(2, 2), tile=(256, 128), **WAVES),
    Witness(
        "cutlass-m128-mn-major",
        "cutlass",
        group=2,
        cluster=(4, 1),
        tile=(128, 128),
        mn_major=True,
        **WAVES,
    ),
]

WITNESSES = TRITON + GLUON + CUTLASS
