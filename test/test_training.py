import logging
import math

import cv2
import numpy as np
import PIL.Image
import pytest
import torch
import transformers
from helpers import invoke, write_folder, write_picture

from cc_monitor import Monitor, MonitorError
from cc_monitor.frames.class_lists import CAMVID, UNKNOWN, VOID, classes_named
from cc_monitor.frames.datasets import open_dataset
from cc_monitor.network.p2f import p2f_uncertainty
from cc_monitor.network.u3hs import concentration, dirichlet_uncertainty
from cc_monitor.training import beta_losses, dirichlet_losses, loop
from cc_monitor.training.corpus import Corpus
from cc_monitor.training.recipe import Recipe
from cc_monitor.training.train import learn_weights

T = torch.tensor
SMALL = {
    "size": (84, 140),
    "view_size": (84, 140),
    "views": 40,
    "steps": 60,
    "ordinary_frames": 20,
    "probe_frames": 18,
}


def test_dirichlet_known_answers():
    kappa, label = T([[4.0, 2, 1]]), T([0])
    assert dirichlet_uncertainty(kappa).item() == pytest.approx(3 / 7)
    assert dirichlet_uncertainty(concentration(torch.zeros(1, 5))).item() == pytest.approx(0.590616)
    assert dirichlet_losses.digamma_loss(kappa, label).item() == pytest.approx(0.616667, abs=1e-5)
    assert dirichlet_losses.dirichlet_kl(kappa, label).item() == pytest.approx(
        math.log(3) - 5 / 6, abs=1e-5
    )
    apart = dirichlet_losses.discriminative_loss(T([[-1.0], [1], [2]]), T([[1.0, 1, 0], [0, 0, 1]]))
    assert apart.item() == pytest.approx(0.125 + 1 + 0.001)


def test_beta_known_answers():
    nll = beta_losses.beta_nll(T([3.0, 3, 1]), T([1.0, 1, 1]), T([1.0, 0, 1]))
    assert nll.tolist() == pytest.approx([-1.078512, 8.111728, 0], abs=1e-5)
    assert beta_losses.symmetric_dice(
        T([0.75, 0.25, 0.25]), T([1.0, 0, 0])
    ).item() == pytest.approx(0.194332, abs=1e-5)
    assert set(beta_losses.evidential_points(T([[9.0, 2, 8, 3, 1]]), 4)[0, :3].tolist()) == {
        1,
        3,
        4,
    }


def test_p2f_known_answers():
    alpha, beta = T([[[6.0], [3], [50]]]), T([[[6.0], [1], [1]]])
    sides = [(side - 1).expm1().log() for side in (alpha, beta)]
    classes = T([[[0.9, 0.1], [1, 0], [0.1, 0.9]]])
    assert p2f_uncertainty(*sides, classes)[0].item() == pytest.approx(0.55)
    assert p2f_uncertainty(*sides, T([[[0.1, 0.9]] * 3]))[0].item() == 1


def test_p2f_takes_the_strongest_query_where_every_alpha_rounds_to_one():
    pro, classes = T([[[-40.0], [-30]]]), T([[[0.9, 0, 0.1], [0, 0.9, 0.1]]])
    assert p2f_uncertainty(pro, torch.zeros_like(pro), classes)[1].item() == 1


def test_a_p2f_mask_whose_alpha_has_died_is_still_pulled_up():
    pro = T([-120.0, -120]).requires_grad_()
    beta_losses.revival(pro, T([1.0, 0])).backward()
    assert pro.grad.tolist() == [-1, 0]


def test_cityscapes_with_instances_and_a_class_held_out(tmp_path):
    stored = np.array([[7, 26, 26, 24, 0, 27]], np.uint8).repeat(4, 0)
    for number in range(20):
        name = f"train/ulm/ulm_{number:06d}_000019"
        write_picture(
            tmp_path / f"leftImg8bit/{name}_leftImg8bit.png", np.zeros((4, 6, 3), np.uint8)
        )
        write_picture(tmp_path / f"gtFine/{name}_gtFine_labelIds.png", stored)
        ids = np.array([[7, 26000, 26001, 24000, 0, 27]], np.uint16).repeat(4, 0)
        write_picture(tmp_path / f"gtFine/{name}_gtFine_instanceIds.png", ids)
    corpus = Corpus([tmp_path], [], ["person"])
    frame = corpus.training[0].load()
    assert [corpus.classes.names[k] if k != VOID else None for k in frame.labels[0]] == [
        "road",
        "car",
        "car",
        None,
        None,
        "truck",
    ]
    assert frame.instances[0].tolist() == [0, 26000, 26001, 0, 0, 0]
    scored = open_dataset(tmp_path).in_terms_of(corpus.classes, ["person"])
    assert scored.load(scored.samples[0])[1][0, 3] == UNKNOWN


def test_bdd_palette_labels_in_camvid_classes(tmp_path):
    write_picture(
        tmp_path / "images/10k/train/00a360bd-27ccb1dd.jpg", np.zeros((1, 3, 3), np.uint8)
    )
    (labels := tmp_path / "labels/sem_seg/masks/train").mkdir(parents=True)
    picture = PIL.Image.fromarray(np.array([[0, 15, 255]], np.uint8))
    picture.putpalette(list(range(256))[::-1] * 3)
    picture.save(labels / "00a360bd-27ccb1dd.png")
    data = open_dataset(tmp_path).in_terms_of(classes_named(CAMVID))
    assert data.load(data.samples[0])[1].tolist() == [
        [CAMVID.index("road"), CAMVID.index("car"), VOID]
    ]


def test_bad_data_sets(tmp_path):
    write_picture(tmp_path / "images/a.png", np.zeros((2, 2, 3), np.uint8))
    write_picture(tmp_path / "labels/a.png", np.full((2, 2), 5, np.uint8))
    with pytest.raises(MonitorError, match="classes.txt"):
        open_dataset(tmp_path)
    (tmp_path / "classes.txt").write_bytes(b"\xef\xbb\xbfSky\r\nRoad \r\n\r\n")
    data = open_dataset(tmp_path)
    assert data.class_names == ["sky", "road"]
    with pytest.raises(MonitorError, match="holds 5"):
        data.load(data.samples[0])


@pytest.fixture(scope="module")
def dataset(road, tmp_path_factory):
    root = tmp_path_factory.mktemp("dataset")
    write_folder(
        root / "images", [cv2.resize(road.render(23.0 * n), (320, 180)) for n in range(24)]
    )
    labels = cv2.fillPoly(
        np.zeros((180, 320), np.uint8), [np.array([(160, 90), (288, 180), (0, 180), (0, 130)])], 1
    )
    labels[60:88, 20:70] = 2
    write_folder(root / "labels", [labels] * 24)
    (root / "classes.txt").write_text("scenery\nroad\ncar\n")
    return root


@pytest.fixture(scope="module")
def tiny_backbones(tmp_path_factory):
    """Untrained and narrow, to try the machinery quickly."""
    root = tmp_path_factory.mktemp("backbones")
    torch.manual_seed(0)
    dino = transformers.Dinov2Config(
        hidden_size=32, num_hidden_layers=3, num_attention_heads=2, patch_size=14, image_size=56
    )
    resnet = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 16, 32], depths=[1] * 4
    )
    for name, config in (("dino", dino), ("resnet", resnet)):
        transformers.AutoModel.from_config(config).save_pretrained(root / name)
    return root


def options(**recipe):
    pairs = (
        (f"--{name.replace('_', '-')}", *np.atleast_1d(value))
        for name, value in (SMALL | recipe).items()
    )
    return [part for pair in pairs for part in pair]


def assert_finds_the_road(model, dataset, tmp_path):
    output = invoke("eval", "segmentation", dataset, "--model", model, "--out", tmp_path)
    assert float(output.split("| road")[1].split("|")[1]) > 65


def test_training_on_the_real_backbone(dataset, clean_folder, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "cc_monitor"):
        invoke(
            "train", dataset, "--unlabelled", clean_folder, "--out", tmp_path / "model", *options()
        )
    assert "Validation mIoU" in caplog.text
    assert_finds_the_road(tmp_path / "model", dataset, tmp_path)


@pytest.mark.parametrize(
    ("head", "backbone", "extra"), [("u3hs", "resnet", ["--fine-tune"]), ("p2f", "dino", [])]
)
def test_the_published_heads(dataset, tiny_backbones, tmp_path, head, backbone, extra):
    recipe = options(head=head, backbone=tiny_backbones / backbone, steps=150, batch=3)
    invoke("train", dataset, "--out", tmp_path / "model", *recipe, *extra)
    assert_finds_the_road(tmp_path / "model", dataset, tmp_path)


def test_a_resumed_training_ends_the_same(dataset, tiny_backbones, tmp_path, monkeypatch):
    corpus, recipe = (
        Corpus([dataset], []),
        Recipe(**SMALL | {"steps": 6, "fine_tune": True, "backbone": str(tiny_backbones / "dino")}),
    )
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a"))
    unbroken = learn_weights(corpus, recipe)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "b"))
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 3)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            loop,
            "track",
            lambda steps, _: (
                s if s < 4 else (_ for _ in ()).throw(KeyboardInterrupt) for s in steps
            ),
        )
        learn_weights(corpus, recipe)
    torch.testing.assert_close(learn_weights(corpus, recipe), unbroken)
    assert any(name.startswith("backbone.") for name in unbroken)


@pytest.mark.matrix
def test_from_scratch_has_nothing_of_the_starters(clean_folder, road, tmp_path, monkeypatch):
    from cc_monitor.training.recipe import LABEL_FREE, PRESETS

    monkeypatch.setitem(PRESETS, "balanced", SMALL | {"size": (140, 252)})
    monkeypatch.setitem(LABEL_FREE, "views", 100)
    monkeypatch.setitem(LABEL_FREE, "steps", 150)
    invoke("fit", clean_folder, "--from-scratch", "--out", tmp_path)
    with Monitor(tmp_path) as monitor:
        card = monitor.model.card
        assert [drive.frames for drive in card.trained_on] == [45] and "no starter" in card.terms
        assert monitor.process(road.render(30, 37)).instance_mask[250, 400] > 0
