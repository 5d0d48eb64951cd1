"""Real architectures with a few random weights, built on the spot."""

import string

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def build(architecture, folder):
    """One token per character, and like many decoders no padding token."""
    specials = {"cls_token": "<cls>", "sep_token": "<sep>"} if architecture == "bert" else {}
    vocabulary = ["<unk>", "<cls>", "<sep>", *string.printable]
    core = Tokenizer(models.WordLevel({t: n for n, t in enumerate(vocabulary)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Split("", "isolated")
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, **specials)
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(vocabulary),
        max_position_embeddings=256,
        intermediate_size=64,
        initializer_range=0.2,
        **SIZES,
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
