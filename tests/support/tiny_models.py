"""Real architectures with a few random weights, built on the spot."""

import string

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

# For models this small, threads only wait for each other, and for long if the cores are busy.
torch.set_num_threads(1)

SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
DEBERTA_V3 = {
    "relative_attention": True,
    "position_biased_input": False,
    "pos_att_type": ["p2c", "c2p"],
    "share_att_key": True,
    "position_buckets": 16,
    "norm_rel_ebd": "layer_norm",
}
VOCABULARY = ["<unk>", "<cls>", "<sep>", *string.printable, "<image>"]


def character_tokenizer(**specials):
    """One token per character, and like many decoders no padding token."""
    core = Tokenizer(models.WordLevel({t: n for n, t in enumerate(VOCABULARY)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Split("", "isolated")
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, **specials)


def text_config(architecture):
    return transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(VOCABULARY),
        max_position_embeddings=256,
        initializer_range=0.2,
        num_key_value_heads=1,
        pad_token_id=0,
        **SIZES,
        **(DEBERTA_V3 if architecture == "deberta-v2" else {}),
    )


def build(architecture, folder):
    specials = {"cls_token": "<cls>", "sep_token": "<sep>"} if "bert" in architecture else {}
    torch.manual_seed(0)
    transformers.AutoModel.from_config(text_config(architecture)).save_pretrained(folder)
    character_tokenizer(**specials).save_pretrained(folder)
    return folder


def build_seeing(folder):
    """A chat model that reads an image as four tokens."""
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(image_size=16, patch_size=8, **SIZES),
        text_config=text_config("llama"),
        image_token_index=VOCABULARY.index("<image>"),
    )
    torch.manual_seed(0)
    transformers.LlavaForConditionalGeneration(config).save_pretrained(folder)
    transformers.LlavaProcessor(
        image_processor=transformers.CLIPImageProcessorPil(size=16, crop_size=16),
        tokenizer=character_tokenizer(extra_special_tokens={"image_token": "<image>"}),
        patch_size=8,
        num_additional_image_tokens=1,
        vision_feature_select_strategy="default",
        chat_template="{% for p in messages[0].content %}{{ p.text or '<image>' }}{% endfor %}",
    ).save_pretrained(folder)
    return folder
