"""Model-made labels for unlabelled frames, from a linear probe on the backbone's tokens.

They show the head other cameras' roads, and say where made-up objects may stand.
"""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cc_monitor.arrays import Image
from cc_monitor.frames.class_lists import VOID
from cc_monitor.frames.datasets import thing_components
from cc_monitor.frames.geometry import resize
from cc_monitor.progress import track
from cc_monitor.training.corpus import Corpus, spread
from cc_monitor.training.encoder import Encoder
from cc_monitor.training.views import View

PROBE_FRAMES = 160
CONFIDENCE = 0.7


def _road_by_position() -> Image:
    """Where no frame has labels: just ahead of the car is road, and high up is not."""
    labels = np.full((100, 100), VOID, np.uint8)
    labels[:42], labels[42:52, :20], labels[42:52, 80:], labels[70:82, 38:62] = 1, 1, 1, 0
    return labels


class Teacher:
    def __init__(self, corpus: Corpus, encoder: Encoder) -> None:
        self._encoder, self._classes = encoder, corpus.classes
        labelled = [
            item for item in corpus.training for _ in range(int(item.weight)) if item.labelled
        ]
        tokens, targets = [], []
        for item in track(spread(labelled or corpus.training, PROBE_FRAMES), "Labelling probe"):
            frame = item.load()
            labels = frame.labels if labelled else _road_by_position()
            coarse = cv2.resize(labels, encoder.grid[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            tokens.append(encoder(resize(frame.image, encoder.size)))
            targets.append(torch.from_numpy(coarse).flatten().long())
        self._probe = self._fit(torch.cat(tokens), torch.cat(targets))
        self._coarse: dict[int, Tensor] = {}

    def _fit(self, tokens: Tensor, targets: Tensor) -> nn.Module:
        probe = nn.Linear(tokens.shape[1], len(self._classes.names))
        optimiser = torch.optim.AdamW(probe.parameters(), 3e-3, weight_decay=0.05)
        for _ in range(500):
            rows = torch.randint(len(tokens), (2048,))
            logits = probe(F.dropout(tokens[rows].float(), 0.2))
            optimiser.zero_grad()
            torch.autograd.backward(F.cross_entropy(logits, targets[rows], ignore_index=VOID))
            optimiser.step()
        return probe.requires_grad_(False)

    def label(self, key: int, frame: View) -> View:
        """Doubtful pixels stay void. `key` names the frame, which is encoded only once."""
        if key not in self._coarse:
            tokens = self._encoder(resize(frame.image, self._encoder.size)).float()
            unit, own = F.normalize(tokens), self._probe(tokens).softmax(1)
            agreed = (own + (20 * unit @ unit.T).softmax(1) @ own) / 2
            self._coarse[key] = agreed.T.unflatten(1, self._encoder.grid)
        size = tuple(side // 2 for side in self._encoder.size)
        confidence, best = F.interpolate(self._coarse[key][None], size, mode="bilinear")[0].max(0)
        labels = best.masked_fill(confidence < CONFIDENCE, VOID).byte().numpy()
        image = resize(frame.image, (3 * size[0], 3 * size[1]))
        labels = cv2.resize(labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return View(image, labels, thing_components(labels, self._classes.things))
