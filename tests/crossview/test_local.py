"""A real model, if it is in the Hugging Face cache. It answers at about chance, so this proves only the pipeline."""

import subprocess
import sys
from unittest.mock import Mock

import pytest

from obsr_core import ObsrError
from obsr_core.crossview import curation, finetuning, local, running, sets
from tests.crossview import tiny_qwen
from tests.crossview.examples import import_rows, row, scores

SMALL = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.fixture
def folder():
    pytest.importorskip("peft", reason="needs the crossview extra")
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(weights := try_to_load_from_cache(SMALL, "model.safetensors"), str):
        pytest.skip(f"needs the model: hf download {SMALL}")
    return weights.removesuffix("/model.safetensors")


@pytest.mark.vlm
def test_the_loss_falls_and_the_adapter_reloads_and_answers_only_what_it_has_not_seen(folder, tmp_path):
    import_rows(tmp_path, [row(number, images=["a.png"], answer="B") for number in range(2)])
    record = finetuning.finetune("mine", folder, "bot", finetuning.Settings(epochs=2, limit=1, learning_rate=5e-4))
    model, seen = local.LocalModel("bot"), sets.open_set("mine").questions[0]
    first, second = (point["train"] for point in record["losses"])
    assert finetuning.loss_of(model, seen, reasoning=False).item() < second < first
    assert not any("lora" in name and "vision" in name for name, _ in model.network.named_parameters())
    running.evaluate("mine", {"name": "bot", "max_tokens": 6})
    assert (scores("mine")["bot"]["questions"], scores("mine")["bot"]["unread"]) == (1, 0)


@pytest.mark.vlm
def test_a_real_template_gets_one_start_token_and_loss_on_the_reply_alone(folder, tmp_path):
    import_rows(tmp_path, [row(1, images=["a.png"], answer="B")])
    model, (question,) = local.LocalModel(folder), sets.open_set("mine").questions
    start = model.processor.tokenizer.bos_token_id
    assert model.encode("Where?", question.images)["input_ids"][0].tolist().count(start) == 1
    assert with_loss(model, question) == " Answer: B<end_of_utterance>"


def with_loss(model, question, reasoning=False):
    labels = finetuning.example(model, question, reasoning)["labels"]
    return model.processor.decode(labels[labels != finetuning.NO_LOSS])


def test_qwen3_vl_loads_trains_on_its_reply_alone_and_answers(tmp_path):
    pytest.importorskip("peft", reason="needs the crossview extra")
    base = tiny_qwen.save(tmp_path / "qwen")
    import_rows(tmp_path, [row(number, answer="B", reasoning="It is near.") for number in range(2)])
    model, question = local.LocalModel(base), sets.open_set("mine").questions[0]
    assert len(model.encode("Where is <|image_pad|>?", question.images)["image_grid_thw"]) == 2
    assert with_loss(model, question) == "Answer: B<|im_end|>"
    assert with_loss(model, question, reasoning=True) == "It is near.\nAnswer: B<|im_end|>"
    record = finetuning.finetune("mine", base, "bot", finetuning.Settings(epochs=3, limit=1, learning_rate=1e-2))
    assert record["losses"][-1]["train"] < record["losses"][0]["train"]
    running.evaluate("mine", {"name": "bot", "max_tokens": 2})
    assert scores("mine")["bot"]["questions"] == 1


@pytest.mark.parametrize(
    ("cause", "said"),
    [
        ("\nXProcessor requires the Torchvision library.\nSee its page.", "pip install --upgrade torch torchvision"),
        ("Could not load.\nIt needs the library av.", "Could not load. It needs the library av."),
    ],
)
def test_a_model_that_does_not_load_gives_the_whole_cause(monkeypatch, cause, said):
    pytest.importorskip("peft", reason="needs the crossview extra")
    monkeypatch.setattr(local, "_load_processor", Mock(side_effect=ImportError(cause)))
    with pytest.raises(ObsrError, match=said):
        local.LocalModel("some/model")


def test_without_the_extra_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(ObsrError, match=r"\[crossview\]"):
        curation.draft(sets.BUILT_IN, {"name": SMALL}, 1)


def test_the_rest_of_the_product_does_not_load_citycube():
    script = "import sys, obsr_core.api, obsr_core.cli, obsr_core.ui.shared.shell"
    script += "; print('obsr_core.crossview' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
