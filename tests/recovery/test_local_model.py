import io

import PIL.Image
import pytest
import tiny_models
import tokenizers
import torch
import transformers

from recovery.models import open_model
from recovery.models.local import is_looping
from recovery.models.protocol import ContextOverflow, Image, Message, ModelError, ModelOptions

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_local_model_answers_and_names_what_it_cannot_do():
    model = open_model(f"hf:{SMALL}", ModelOptions(max_tokens=60))
    reply = model.complete([Message(role="user", text="What is the capital of France?")])
    assert ("Paris" in reply.text, reply.stop) == (True, "end")
    with pytest.raises(ModelError, match="cannot see images"):
        model.complete([Message(role="user", text="See", images=[Image(data=b"")])])
    with pytest.raises(ContextOverflow, match="overflow"):
        model.complete([Message(role="user", text="word " * 9000)])


def test_an_image_reaches_a_model_that_sees(tmp_path):
    model = open_model(f"hf:{tiny_models.build_seeing(tmp_path)}", ModelOptions(max_tokens=8))

    def reply_to(colour):
        png = io.BytesIO()
        PIL.Image.new("RGB", (16, 16), colour).save(png, "PNG")
        return model.complete(
            [Message(role="user", text="See", images=[Image(data=png.getvalue())])]
        )

    assert reply_to("red").usage.input_tokens == 4 + len("See")
    assert reply_to("red").text == reply_to("red").text != reply_to("blue").text


@pytest.mark.parametrize(
    ("tokens", "looping"),
    [
        ([], False),
        ([7] * 95, False),
        ([1, 2, 3, *[7] * 96], True),
        ([*range(50)] * 2, False),
        ([*range(50)] * 3, True),
        ([token for plan in range(5) for token in (*range(50), 100 + plan)], False),
    ],
)
def test_a_loop_is_told_from_plans_that_are_merely_alike(tokens, looping):
    assert is_looping(tokens) == looping


def test_a_model_with_no_chat_template_is_refused(tmp_path):
    with pytest.raises(ModelError, match="not a chat model"):
        open_model(f"hf:{tiny_models.build('llama', tmp_path)}")


def test_a_template_with_no_system_role_gets_the_text_in_the_first_turn(tmp_path):
    folder = tiny_models.build_seeing(tmp_path)
    template = folder / "chat_template.jinja"
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('No system.') }}{% endif %}"
    template.write_text(refusal + template.read_text())
    model = open_model(f"hf:{folder}", ModelOptions(max_tokens=1))
    chat = [Message(role="system", text="Be brief"), Message(role="user", text="See")]
    assert model.complete(chat).usage.input_tokens == len("Be brief\n\nSee")
    with pytest.raises(ModelError, match="rejects the chat: No system"):
        model.complete(chat[:1])


RESPONSE = {
    "start_anchor": "See",
    "fields": {
        "reasoning_content": {"open": "<cls>", "close": "<sep>", "content": "text"},
        "tool_calls": {"open": "<sep>!", "close": "<cls>", "content": "json", "repeats": True},
        "content": {"content": "text"},
    },
}


@pytest.mark.parametrize(
    ("written", "answer"),
    [("<cls>rm<sep>ls", "ls"), ("<cls>rm", ""), ("<sep>![1]<cls>", "[1]"), ("<sep>![1<cls>", "")],
)
def test_reasoning_that_special_tokens_mark_is_not_the_answer(
    tmp_path, monkeypatch, written, answer
):
    folder = tiny_models.build_seeing(tmp_path)
    processor = transformers.AutoProcessor.from_pretrained(folder)
    processor.tokenizer.add_special_tokens({"cls_token": "<cls>", "sep_token": "<sep>"})
    processor.tokenizer.backend_tokenizer.decoder = tokenizers.decoders.Fuse()
    processor.tokenizer.response_template = RESPONSE
    processor.save_pretrained(folder)
    tokens = processor.tokenizer(f"See{written}", return_tensors="pt")["input_ids"]
    monkeypatch.setattr(transformers.GenerationMixin, "generate", lambda *_, **__: tokens)
    model = open_model(f"hf:{folder}", ModelOptions(max_tokens=2))
    assert model.complete([Message(role="user", text="See")]).text == answer


def test_a_full_gpu_asks_for_a_shorter_request(tmp_path, monkeypatch):
    def full(*_, **__):
        raise torch.OutOfMemoryError

    model = open_model(f"hf:{tiny_models.build_seeing(tmp_path)}", ModelOptions(max_tokens=1))
    monkeypatch.setattr(transformers.GenerationMixin, "generate", full)
    with pytest.raises(ContextOverflow, match="out of memory"):
        model.complete([Message(role="user", text="See")])


def test_running_out_of_time_is_an_error_and_out_of_tokens_is_not(tmp_path):
    spec, hello = f"hf:{tiny_models.build_seeing(tmp_path)}", [Message(role="user", text="See")]
    with pytest.raises(ModelError, match="raise --timeout") as raised:
        open_model(spec, ModelOptions(max_tokens=8, timeout=0)).complete(hello)
    assert raised.value.usage.output_tokens == 1
    assert open_model(spec, ModelOptions(max_tokens=1, timeout=0)).complete(hello).stop == "length"
