import io

import PIL.Image
import pytest
import tiny_models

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


def test_running_out_of_time_is_an_error_and_out_of_tokens_is_not(tmp_path):
    spec, hello = f"hf:{tiny_models.build_seeing(tmp_path)}", [Message(role="user", text="See")]
    with pytest.raises(ModelError, match="raise --timeout") as raised:
        open_model(spec, ModelOptions(max_tokens=8, timeout=0)).complete(hello)
    assert raised.value.usage.output_tokens == 1
    assert open_model(spec, ModelOptions(max_tokens=1, timeout=0)).complete(hello).stop == "length"
