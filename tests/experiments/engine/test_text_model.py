import os
import sys

import numpy as np
import pytest

from experiments.engine.relevance.sentence_model import sentence_model
from experiments.engine.relevance.text_model import Document, TextModelError, fit, load

pytestmark = pytest.mark.once
MINILM = "Xenova/all-MiniLM-L6-v2"


def cosines(model, *titles):
    vectors = load(model.dump()).embed([Document(title) for title in titles]) / 127
    return vectors[1:] @ vectors[0]


@pytest.mark.parametrize("fitted_on", [0, 1, 3])
@pytest.mark.parametrize(
    "titles",
    [
        ("Harbour bridge closed", "Harbour bridge reopens", "Soup for winter"),
        ("Наводнение затопило город", "Город убирает последствия наводнения", "Рецепт супа"),
        ("东京地震造成停电", "东京地震之后", "足球比赛今晚开始"),
    ],
)
def test_the_default_works_in_any_script_from_the_first_article(titles, fitted_on):
    model = fit([Document(title) for title in titles[:fitted_on]])
    close, far, empty = cosines(model, *titles, "<p></p>")
    assert close > 0.25 > far and empty == 0
    assert model.outdated(1) and not model.outdated(0)


def test_words_that_go_together_make_stories_close_that_share_none():
    rng = np.random.default_rng(0)
    titles = [" ".join(f"w{n % 80}x{word}" for word in rng.choice(6, 3)) for n in range(1600)]
    model = fit([Document(title) for title in titles])
    together = [cosines(model, f"w{n}x0 w{n}x1", f"w{n}x2 w{n}x3", "w79x0") for n in range(3)]
    close, far = np.mean(together, axis=0)
    assert close > 0.7 and far < 0.3


@pytest.mark.slow
def test_a_sentence_model_from_the_hub_or_a_folder_knows_meanings(tmp_path):
    hub = pytest.importorskip("huggingface_hub", reason="needs the extra `embeddings`")
    try:
        files = [hub.hf_hub_download(MINILM, n) for n in ("tokenizer.json", "onnx/model.onnx")]
    except OSError:
        pytest.skip(f"{MINILM} cannot be downloaded")
    for file in files:
        (tmp_path / os.path.split(file)[1]).symlink_to(file)
    titles = "Physician warns of influenza", "Doctors fear a flu wave", "Striker signs new deal"
    found = [
        cosines(fit(list(map(Document, titles)), n), *titles, "") for n in (MINILM, str(tmp_path))
    ]
    assert found[0] == pytest.approx(found[1])
    close, far, empty = found[0]
    assert close > far + 0.3 and empty == 0
    long = [Document("A live blog", text="word " * 50_000)]
    assert fit([], str(tmp_path)).embed(long).any()


def test_a_model_that_cannot_be_used_is_explained(tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime", reason="needs the extra `embeddings`")
    with pytest.raises(TextModelError, match="no such folder"):
        fit([], str(tmp_path / "absent"))
    with pytest.raises(TextModelError, match=r"onnx/model\.onnx"):
        fit([], str(tmp_path))
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("damaged")
    with pytest.raises(TextModelError, match="Cannot load ABOVEFOLD_TEXT_MODEL"):
        fit([], str(tmp_path))
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(TextModelError, match="extra `embeddings`"):
        sentence_model(str(tmp_path))
