"""Real quantizers write tiny checkpoints, and our kernels must give each one's own values."""

import pytest
import sm100emit
import torch
import transformers
from conftest import DEVICE, assert_near
from safetensors.torch import load_file

LAYER, N, K = "model.layers.0.mlp.down_proj", 128, 256


def tiny_llama():
    sizes = {"hidden_size": N, "intermediate_size": K, "num_hidden_layers": 1, "vocab_size": 32}
    config = transformers.LlamaConfig(
        **sizes, num_attention_heads=2, architectures=["LlamaForCausalLM"]
    )
    return transformers.LlamaForCausalLM(config).to(torch.bfloat16)


def saved_in(folder):
    (path,) = folder.rglob("*.safetensors")
    return load_file(path)


def of_layer(tensors):
    return {name.rpartition(".")[2]: it for name, it in tensors.items() if name.startswith(LAYER)}


def check(tensors, method, want, roundings=0):
    """Times the identity, both as stored and shuffled."""
    assert want.shape == (N, K)
    assert want.count_nonzero() > N * K / 2
    tensors, want = {name: it.to(DEVICE) for name, it in tensors.items()}, want.to(DEVICE)
    for shuffle in (False, True):
        w = sm100emit.from_checkpoint(tensors, method, LAYER, shuffle=shuffle)
        got = sm100emit.linear(torch.eye(K, dtype=want.dtype, device=DEVICE), w).T
        assert_near(got, want, roundings)
        assert_near(w.unpack(), want, roundings)


def calibrate(layer, scheme, utils):
    rows, depth = scheme.block_structure or (1, scheme.group_size or layer.in_features)
    if scheme.strategy == "tensor":
        rows = layer.out_features
    blocks = layer.weight.unflatten(1, (-1, depth)).unflatten(0, (-1, rows))
    overall = None
    if hasattr(layer, "weight_global_scale"):
        overall = layer.weight_global_scale.copy_(utils.generate_gparam(*blocks.aminmax()))
    scales, zeros = utils.calculate_qparams(
        blocks.amin((1, 3)), blocks.amax((1, 3)), scheme, global_scale=overall
    )
    for name, value in {"weight_scale": scales, "weight_zero_point": zeros}.items():
        if hasattr(layer, name):
            getattr(layer, name).copy_(value.view_as(getattr(layer, name)))


PRESETS = "W4A16 W4A16_ASYM W8A16 W8A8 MXFP4A16 NVFP4A16 FP8 FP8_DYNAMIC FP8_BLOCK"


@pytest.mark.parametrize("preset", PRESETS.split())
@torch.no_grad()
def test_compressed_tensors(preset, tmp_path):
    library = pytest.importorskip("compressed_tensors")
    model, quantization = tiny_llama(), library.quantization
    config = quantization.QuantizationConfig(config_groups={preset: [LAYER]})
    quantization.apply_quantization_config(model, config)
    layer = model.get_submodule(LAYER)
    calibrate(layer, layer.quantization_scheme.weights, quantization.utils)
    compressor = library.ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(tmp_path)
    compressor.decompress_model(model)
    check(saved_in(tmp_path), "compressed-tensors", layer.weight.data)


def rounded_by_auto_round(folder, format, **keys):
    library = pytest.importorskip("auto_round")
    tokenizers = pytest.importorskip("tokenizers")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"word": 0}, "word"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="word")
    rounding = library.AutoRound(
        tiny_llama(), tokenizer, iters=0, disable_opt_rtn=True, device_map="cpu", **keys
    )
    rounding.quantize_and_save(str(folder), format=format)
    return saved_in(folder)


@pytest.mark.parametrize(("bits", "group_size", "sym"), [(4, 128, 1), (4, 32, 0), (8, 64, 1)])
@pytest.mark.parametrize("in_activation_order", [False, True])
def test_gptq(bits, group_size, sym, in_activation_order, tmp_path):
    keys = {"bits": bits, "group_size": group_size, "sym": bool(sym)}
    tensors = rounded_by_auto_round(tmp_path, "auto_gptq", **keys)
    if in_activation_order:  # it writes none, but reads one
        tensors[f"{LAYER}.g_idx"] = tensors[f"{LAYER}.g_idx"][torch.randperm(K)]
    from auto_round_extension.torch.qlinear_torch_zp import QuantLinear

    layer = QuantLinear(bits, group_size, K, N, bias=False, g_idx=True)
    layer.load_state_dict(of_layer(tensors))
    check(tensors, "gptq", layer(torch.eye(K, dtype=torch.float16)).T)


@pytest.mark.parametrize("sym", [False, True])
def test_awq(sym, tmp_path):
    tensors = rounded_by_auto_round(tmp_path, "auto_awq", bits=4, group_size=64, sym=sym)
    from auto_round.export.export_to_awq.utils import dequantize_gemm

    check(tensors, "awq", dequantize_gemm(**of_layer(tensors), bits=4, group_size=64).T)


@pytest.mark.parametrize("format", ["NVFP4", "FP8"])
def test_modelopt(format, tmp_path):
    quantization = pytest.importorskip("modelopt.torch.quantization")
    from modelopt.torch.export import export_hf_checkpoint, quant_utils

    model, config = tiny_llama(), getattr(quantization, f"{format}_DEFAULT_CFG")
    quantization.quantize(model, config, lambda it: it(torch.arange(32)[None]))
    export_hf_checkpoint(model, export_dir=tmp_path)
    own = of_layer(saved_in(tmp_path))
    codes, scales = own["weight"], own["weight_scale"]
    if format == "FP8":
        want = quant_utils.from_quantized_weight(codes, scales, "fp8", torch.float32)
    else:
        want = quantization.qtensor.NVFP4QTensor((N, K), torch.float32, codes).dequantize(
            scale=scales, double_scale=own["weight_scale_2"], block_sizes={-1: 16}
        )
    check(saved_in(tmp_path), "modelopt", want.bfloat16())
