"""A real model, if it is in the Hugging Face cache. It answers at about chance, so this proves only the pipeline."""

import subprocess
import sys

import pytest

from obsr_core import ObsrError
from obsr_core.crossview import curation, evaluations, finetuning, local, sets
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
    evaluations.evaluate("mine", {"name": "bot", "max_tokens": 6})
    assert (scores("mine")["bot"]["questions"], scores("mine")["bot"]["unread"]) == (1, 0)


def test_without_the_extra_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(ObsrError, match=r"\[crossview\]"):
        curation.draft(sets.BUILT_IN, {"name": SMALL}, 1)


def test_the_rest_of_the_product_does_not_load_citycube():
    script = "import sys, obsr_core.api, obsr_core.cli, obsr_core.ui.shell; print('obsr_core.crossview' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
