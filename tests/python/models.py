"""Hugging Face models with random weights."""

import torch
import transformers
from conftest import DEVICE

# Hidden size, intermediate size, heads, key heads and head size of a real model of each family.
FAMILIES = {
    "llama": (2048, 8192, 32, 8, 64),
    "qwen2": (896, 4864, 14, 2, 64),
    "qwen3": (1024, 3072, 16, 8, 128),
    "mistral": (4096, 14336, 32, 8, 128),
    "gemma": (2048, 16384, 8, 1, 256),
    "gemma3_text": (1152, 6912, 4, 1, 256),
    "mixtral": (4096, 14336, 32, 8, 128),
    "qwen3_moe": (2048, 768, 32, 4, 128),
}
TINY = (64, 64, 2, 1, 32)


def make(family, sizes=TINY, **settings):
    hidden, intermediate, heads, key_heads, head = sizes
    experts = {
        "mixtral": {"num_local_experts": 4, "num_experts_per_tok": 2},
        "qwen3_moe": {
            "num_experts": 4,
            "num_experts_per_tok": 2,
            "moe_intermediate_size": intermediate,
        },
    }
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=256,
        hidden_size=hidden,
        intermediate_size=intermediate,
        num_hidden_layers=1 if sizes is TINY else 2,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        head_dim=head,
        initializer_range=hidden**-0.5,
        **experts.get(family, {}) | settings,
    )
    with torch.device(DEVICE):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    for parameter in model.parameters():
        if parameter.dim() == 1:  # norms and biases start out doing nothing
            parameter.data += 0.2 * torch.randn_like(parameter)
    return model.eval()


@torch.no_grad()
def logits(model, length=6):
    tokens = torch.randint(256, (2, length), generator=torch.Generator().manual_seed(1))
    return model(tokens.to(DEVICE)).logits.float()
