"""Each family of models gives the vector that its authors intend."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import need_slow
from samples import MINILM, SIGLIP, noise, vectors

import embaudit

pytestmark = pytest.mark.usefixtures("models")
TEXTS = ["a photo of 2 cats", "dress", "how much protein should a female eat"]
E5 = "intfloat/e5-small-v2"


@pytest.fixture
def images():
    return [noise(0, 64, 48).resize((320, 240)), noise(1, 8, 8).resize((300, 300))]


@pytest.fixture(autouse=True)
def inference(models):
    import torch

    torch.manual_seed(0)
    with torch.no_grad():
        yield


def assert_same(got, want):
    want = np.asarray(want).reshape(len(got), -1)
    np.testing.assert_allclose(got, want / np.linalg.norm(want, axis=1, keepdims=True), atol=2e-5)


def before_the_head(name, images):
    """Runs a classifier as its card does, and returns what its head is given."""
    import torch
    from transformers import AutoImageProcessor, AutoModelForImageClassification

    model, seen = AutoModelForImageClassification.from_pretrained(name).eval(), []
    head = next(layer for layer in model.classifier.modules() if isinstance(layer, torch.nn.Linear | torch.nn.BatchNorm1d))
    head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    model(**AutoImageProcessor.from_pretrained(name)(images, return_tensors="pt"))
    return seen[0]


@pytest.mark.parametrize(("name", "prompt"), [(MINILM, ""), (E5, "query: "), ("distilbert/distilbert-base-uncased", "")])
def test_models_that_take_the_mean_of_their_tokens(name, prompt):
    from transformers import AutoModel, AutoTokenizer

    need_slow()
    tokens = AutoTokenizer.from_pretrained(name)([prompt + text for text in TEXTS], padding=True, return_tensors="pt")
    states = AutoModel.from_pretrained(name)(**tokens).last_hidden_state
    assert_same(embaudit.Encoder(name).texts(TEXTS), (states * tokens.attention_mask[..., None]).sum(1))


def test_e5_keeps_its_prompt_in_a_folder_unless_told_otherwise():
    from sentence_transformers import SentenceTransformer

    need_slow()
    (model := SentenceTransformer(E5)).save("copy")
    assert_same(embaudit.Encoder("copy").texts(TEXTS), model.encode(TEXTS, prompt="query: "))
    for prompt in ("passage: ", ""):
        assert_same(embaudit.Encoder(E5, prompt=prompt).texts(TEXTS), model.encode(TEXTS, prompt=prompt))
    assert [embaudit.Encoder(E5, prompt=prompt).name for prompt in (None, "")] == [f"{E5} with the prompt 'query: '", E5]


@pytest.mark.parametrize("name", [SIGLIP, "google/siglip2-base-patch16-224"])
def test_siglip(name, images):
    from transformers import AutoModel, AutoProcessor

    need_slow()
    inputs = AutoProcessor.from_pretrained(name)(
        text=TEXTS, images=images, padding="max_length", max_length=64, return_tensors="pt"
    )
    want, encoder = AutoModel.from_pretrained(name)(**inputs), embaudit.Encoder(name)
    assert_same(encoder.texts(["A photo of 2 CATS", "Dress", TEXTS[2]]), want.text_embeds)
    assert_same(vectors(images, encoder), want.image_embeds)
    np.testing.assert_array_equal(*encoder.texts(["Dress", "dress"]))

    spec = embaudit.embed(images, "out", model=encoder, classes=TEXTS).read_text()
    scale = float(spec.partition("softmax_scale:")[2].split()[0])
    logits = scale * vectors(images, encoder) @ encoder.texts(TEXTS).T
    np.testing.assert_allclose(want.logits_per_image.new_tensor(logits).softmax(1), want.logits_per_image.softmax(1), atol=1e-4)


def test_dinov2(images):
    from transformers import AutoImageProcessor, AutoModel

    need_slow()
    name = "facebook/dinov2-small"
    output = AutoModel.from_pretrained(name)(**AutoImageProcessor.from_pretrained(name)(images, return_tensors="pt"))
    assert_same(vectors(images, name), output.last_hidden_state[:, 0])


def test_a_masked_autoencoder_masks_nothing(images):
    from transformers import AutoImageProcessor, ViTMAEModel

    need_slow()
    name = "facebook/vit-mae-base"
    model = ViTMAEModel.from_pretrained(name, mask_ratio=0.0)
    output = model(**AutoImageProcessor.from_pretrained(name)(images, return_tensors="pt"))
    assert_same(got := vectors(images, name), output.last_hidden_state[:, 0])
    np.testing.assert_array_equal(vectors(images, embaudit.Encoder(name, cache="other")), got)


@pytest.mark.parametrize("name", ["google/vit-base-patch16-224", "microsoft/resnet-50"])
def test_classifiers(name, images):
    need_slow()
    assert_same(vectors(images, name), before_the_head(name, images))


def test_timm(images):
    import timm
    import torch

    need_slow()
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model), is_training=False)
    assert_same(vectors(images, "timm/resnet18.a1_in1k"), model(torch.stack(list(map(transform, images)))))


VIT = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16, "image_size": 64}
STAGES = {"hidden_sizes": [8, 16, 40, 64], "depths": [1, 1, 1, 1]}
SWIN = {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1], "window_size": 4, "image_size": 64}
SMALL = {
    **dict.fromkeys(["beit", "data2vec-vision", "ijepa", "vit_msn"], VIT),
    "deit": VIT | {"architectures": ["DeiTForImageClassification"]},
    "levit": {"architectures": ["LevitForImageClassification"], "depths": [1, 1, 1], "image_size": 64},
    **dict.fromkeys(["convnext", "convnextv2", "pvt_v2", "segformer"], STAGES),
    **dict.fromkeys(["swin", "swinv2"], SWIN),
    **dict.fromkeys(["mobilenet_v1", "mobilenet_v2"], {"depth_multiplier": 0.25, "initializer_range": 0.3}),
    "bit": STAGES | {"num_groups": 2, "embedding_size": 8},
    "efficientnet": {"width_coefficient": 1.0, "depth_coefficient": 0.1, "hidden_dim": 1280, "initializer_range": 0.5},
    "focalnet": {"embed_dim": 8, "depths": [1, 1, 1, 1]},
    "mobilevit": {"initializer_range": 0.2},
    "mobilevitv2": {"width_multiplier": 0.25, "initializer_range": 0.2},
    "regnet": STAGES | {"groups_width": 8},
}


def save_small(build, family, settings):
    """Returns a model with random weights, and its processor."""
    from transformers import AutoConfig, ViTImageProcessor

    parts = build(AutoConfig.for_model(family, **settings)).eval(), ViTImageProcessor(size={"height": 64, "width": 64})
    for part in parts:
        part.save_pretrained("model")
    return parts


@pytest.mark.parametrize("family", SMALL)
def test_other_families_give_what_their_classifier_reads(family, images):
    from transformers import AutoModelForImageClassification

    save_small(AutoModelForImageClassification.from_config, family, SMALL[family])
    assert_same(vectors(images, "model"), before_the_head("model", images))


@pytest.mark.parametrize(
    ("name", "family", "settings", "recipe"),
    [
        ("PoolFormerModel", "poolformer", STAGES, lambda output: output.last_hidden_state.mean((-2, -1))),
        ("Dinov2WithRegistersModel", "dinov2_with_registers", VIT, lambda output: output.last_hidden_state[:, 0]),
        ("DINOv3ViTModel", "dinov3_vit", VIT, lambda output: output.pooler_output),
        ("DINOv3ConvNextModel", "dinov3_convnext", STAGES, lambda output: output.pooler_output),
        ("CLIPVisionModelWithProjection", "clip_vision_model", VIT, lambda output: output.image_embeds),
        ("SiglipVisionModel", "siglip_vision_model", VIT, lambda output: output.pooler_output),
    ],
)
def test_backbones(name, family, settings, recipe, images):
    import transformers

    model, processor = save_small(getattr(transformers, name), family, settings)
    assert_same(vectors(images, "model"), recipe(model(**processor(images, return_tensors="pt"))))


@pytest.mark.parametrize("family", ["align", "altclip", "chinese_clip", "metaclip_2", "siglip2"])
def test_other_families_of_texts_and_images(family, images):
    from transformers import AutoModel, AutoTokenizer, Siglip2ImageProcessor

    tokenizer = AutoTokenizer.from_pretrained(MINILM, model_input_names=["input_ids", "attention_mask"])
    text = VIT | {"vocab_size": len(tokenizer), "max_position_embeddings": 64, "pad_token_id": 0, "eos_token_id": 102}
    vision = SMALL["efficientnet"] if family == "align" else VIT
    settings = {"text_config": text, "vision_config": vision, "projection_dim": 320, "initializer_range": 0.3}
    model, processor = save_small(AutoModel.from_config, family, settings)
    if family == "siglip2":  # which keeps a picture's shape
        (processor := Siglip2ImageProcessor()).save_pretrained("model")
    tokenizer.save_pretrained("model")
    tokens = AutoTokenizer.from_pretrained("model")(TEXTS, padding="max_length", max_length=64, return_tensors="pt")
    want, encoder = model(**tokens, **processor(images, return_tensors="pt")), embaudit.Encoder("model")
    assert_same(encoder.texts(TEXTS), want.text_embeds)
    assert_same(vectors(images, encoder), want.image_embeds)


@pytest.mark.parametrize("inside", ["", "0_CLIPModel"], ids=["Transformers", "Sentence Transformers"])
def test_clip(images, inside):
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import CLIPConfig, CLIPImageProcessor, CLIPModel, CLIPProcessor, CLIPTokenizer

    letters = sorted(ByteLevel.alphabet())
    words = [*letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    tokenizer = CLIPTokenizer(vocab={word: i for i, word in enumerate(words)}, merges=[])
    processor = CLIPProcessor(CLIPImageProcessor(size={"shortest_edge": 64}, crop_size=64), tokenizer)
    text = {**VIT, "vocab_size": len(words), "bos_token_id": 512, "eos_token_id": 513}
    model = CLIPModel(CLIPConfig(text_config=text, vision_config=VIT, projection_dim=8)).eval()
    for part in (processor, model):
        part.save_pretrained(Path("model", inside))
    if inside:
        Path("model/modules.json").write_text(json.dumps([{"path": inside, "type": "sentence_transformers.models.CLIPModel"}]))
    want, encoder = model(**processor(text=TEXTS, images=images, padding=True, return_tensors="pt")), embaudit.Encoder("model")
    assert_same(encoder.texts(TEXTS), want.text_embeds)
    assert_same(vectors(images, encoder), want.image_embeds)
    assert len(np.unique(encoder.texts([f"{'long ' * 30}{end}" for end in "ab"]), axis=0)) == 2


def static_model(folder, **options):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from transformers import AutoTokenizer

    model = SentenceTransformer(modules=[StaticEmbedding(AutoTokenizer.from_pretrained(MINILM), embedding_dim=8)], **options)
    model.save(folder, create_model_card=False)
    return model


def test_a_static_model():
    want = static_model("model").encode(TEXTS)
    encoder = embaudit.Encoder("model")
    assert_same(encoder.texts(TEXTS), want)
    assert len(np.unique(encoder.texts([f"{'long ' * 900}{end}" for end in "ab"]), axis=0)) == 2


@pytest.mark.parametrize(
    ("prompts", "default", "used"),
    [
        ({"query": "ask: "}, None, ""),
        ({"query": "ask: "}, "query", "ask: "),
        ({"query": "ask: ", "document": "say: "}, None, "ask: "),
    ],
)
def test_the_prompts_that_a_model_declares(prompts, default, used):
    model = static_model("model", prompts=prompts, default_prompt_name=default)
    assert_same(embaudit.Encoder("model").texts(TEXTS), model.encode(TEXTS, prompt=used))


def test_a_language_model_gives_its_last_token():
    from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

    tokenizer = AutoTokenizer.from_pretrained(
        MINILM, pad_token=None, eos_token="[SEP]", model_input_names=["input_ids", "attention_mask"]
    )
    model = AutoModelForCausalLM.from_config(LlamaConfig(**VIT, vocab_size=len(tokenizer))).eval()
    for part in (tokenizer, model):
        part.save_pretrained("model")
    want = [model.model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0, -1] for text in TEXTS]
    assert_same(embaudit.Encoder("model").texts(TEXTS), np.stack(want))


@pytest.mark.parametrize("family", ["detr", "whisper", "llava", "dpr", "sam", None])
def test_a_family_whose_output_is_not_known_is_refused(family, images):
    Path("model").mkdir()
    Path("model/config.json").write_text(json.dumps({"model_type": family}))
    if family != "dpr":
        Path("model/preprocessor_config.json").write_text("{}")
    with pytest.raises(embaudit.SpecError, match=f"which output of the family {family!r}"):
        vectors(images, "model")


def test_a_model_that_lacks_weights_is_refused(tiny, images):
    config = shutil.copytree(tiny, Path("model")) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 2}))
    with pytest.raises(embaudit.SpecError, match="would be random"):
        vectors(images, "model")


OWN_CODE = """
import pathlib, torch, transformers
pathlib.Path("ran").touch()

class Config(transformers.PreTrainedConfig):
    model_type = "own"

class Model(transformers.PreTrainedModel):
    config_class = Config

    def __init__(self, config):
        super().__init__(config)
        self.gain = torch.nn.Parameter(torch.zeros(3))
        self.post_init()

    def forward(self, pixel_values):
        return transformers.modeling_outputs.BaseModelOutputWithPooling(pooler_output=self.gain.expand(len(pixel_values), 3))
"""


def test_a_models_own_code_runs_only_if_trusted(tiny, images, monkeypatch):
    import torch
    from safetensors.torch import save_file

    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(Path("modules").absolute()))
    folder = shutil.copytree(tiny, Path("model"))
    (folder / "own.py").write_text(OWN_CODE)
    save_file({"gain": torch.tensor([1.0, 2, 3])}, folder / "model.safetensors")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | own))
    with pytest.raises(embaudit.SpecError, match="trust_remote_code=True"):
        vectors(images, "model")
    assert not Path("ran").exists()
    assert_same(vectors(images, embaudit.Encoder("model", trust_remote_code=True)), [[1, 2, 3]] * 2)
    assert Path("ran").exists()


def test_a_revision_is_that_commit(minilm):
    commit = minilm._cached.repository.commit
    pinned = embaudit.Encoder(MINILM, revision=commit)
    np.testing.assert_allclose(pinned.texts(TEXTS), minilm.texts(TEXTS), atol=1e-6)
    assert (minilm.name, pinned.name) == (MINILM, f"{MINILM}@{commit[:12]}")
    with pytest.raises(embaudit.SpecError, match="hub gave"):
        embaudit.Encoder(MINILM, revision="no-such-branch").texts(TEXTS)


def test_two_models_in_folders_of_one_name_are_told_apart():
    texts = [f"ticket {i} of {i * i}" for i in range(60)]
    for run in ("run-a/final", "run-b/final"):
        static_model(run)
    first = embaudit.audit(texts, model="run-a/final")
    assert embaudit.audit(texts, model="run-b/final", baseline=first).result["changes"]["encoder_changed"]

    shutil.copytree("run-a/final", "moved/final")
    for name in ("README.md", "trainer_state.json", "checkpoint-5/model.safetensors"):
        Path("moved/final", name).parent.mkdir(exist_ok=True)
        Path("moved/final", name).write_text("added later")
    # Earlier releases stored only the folder's name.
    for baseline in (first, embaudit.audit(texts, model="run-a/final", settings={"data.model": "final"})):
        assert embaudit.audit(texts, model="moved/final", baseline=baseline, gates={"fail_on_drift": True}).passed
