"""The losses of U3HS, and of our head, which shares its embedding loss."""

import torch
from torch import Tensor
from torch.nn import functional as F

from cc_monitor.frames.class_lists import UNKNOWN, VOID
from cc_monitor.model_card import Classes
from cc_monitor.network.density_u3hs import DensityOutput
from cc_monitor.network.u3hs import U3hsOutput, concentration
from cc_monitor.training.batches import Batch
from cc_monitor.training.segments import segment_masks

PULL_MARGIN, PUSH_MARGIN = 0.5, 3.0
CENTRE_SIGMA = 5.0
"""In map cells: 10 pixels."""
STRIDE = 3
"""Losses over segments see every third cell each way, which is enough and nine times as fast."""


def digamma_loss(kappa: Tensor, labels: Tensor) -> Tensor:
    """psi(S) - psi(kappa_y), for P x K concentrations."""
    return kappa.sum(1).digamma() - kappa.gather(1, labels[:, None])[:, 0].digamma()


def dirichlet_kl(kappa: Tensor, labels: Tensor) -> Tensor:
    """From the uniform Dirichlet, once the true class's evidence is removed."""
    wrong = kappa.scatter(1, labels[:, None], 1.0)
    total = wrong.sum(1, keepdim=True)
    normaliser = (
        total[:, 0].lgamma() - kappa.new_tensor(kappa.shape[1]).lgamma() - wrong.lgamma().sum(1)
    )
    return normaliser + ((wrong - 1) * (wrong.digamma() - total.digamma())).sum(1)


def discriminative_loss(embedding: Tensor, masks: Tensor) -> Tensor:
    """Pull, push and regulariser, for P x E embeddings and S x P disjoint masks."""
    sizes = masks.sum(1, keepdim=True)
    means = masks @ embedding / sizes
    spread = (embedding - masks.T @ means).norm(dim=1)
    pull = (masks / sizes @ F.relu(spread - PULL_MARGIN).square()).mean()
    push = F.relu(PUSH_MARGIN - F.pdist(means)).square().mean() if len(means) > 1 else 0
    return pull + push + 0.001 * means.norm(dim=1).mean()


def _sparse(maps: Tensor) -> Tensor:
    return maps[..., ::STRIDE, ::STRIDE].flatten(-2)


def _class_weights(labels: Tensor, count: int) -> Tensor:
    """Rare classes count for more, as they do in mIoU."""
    shares = torch.bincount(labels.flatten(), minlength=256)[:count] / labels.numel()
    return (shares + 0.004) ** -0.4


def _soft_jaccard(logits: Tensor, labels: Tensor) -> Tensor:
    known = labels < logits.shape[1]
    truth = labels[:, None] == torch.arange(logits.shape[1], device=labels.device)[:, None, None]
    chances = logits.softmax(1) * known[:, None]
    both, size = (chances * truth).sum((0, 2, 3)), truth.sum((0, 2, 3))
    return 1 - ((both + 10) / (chances.sum((0, 2, 3)) + size - both + 10)).mean()


def density_loss(output: DensityOutput, batch: Batch, classes: Classes, _: float) -> Tensor:
    logits, unknown, embedding, by_token = (part.float() for part in output)
    labels = batch.labels.long()
    known = labels.masked_fill(labels == UNKNOWN, VOID)
    weights = _class_weights(known, len(classes.names))[known.clamp(max=len(classes.names) - 1)]
    weights = weights * (known != VOID)
    semantic = (F.cross_entropy(logits, known, ignore_index=VOID, reduction="none") * weights).sum()
    semantic = semantic / weights.sum().clamp(min=1) + _soft_jaccard(logits, known)

    cell = round((labels[0].numel() / by_token.shape[1]) ** 0.5)
    middles = known[:, cell // 2 :: cell, cell // 2 :: cell].flatten()
    side_task = F.cross_entropy(
        by_token.flatten(0, 1), middles, ignore_index=VOID, reduction="none"
    )

    target, counted = (labels == UNKNOWN).float(), (labels != VOID).float()
    found = unknown.sigmoid() * counted
    # Dice by frame gives a far obstacle of ten pixels its say.
    dice = 1 - (2 * (found * target).sum((1, 2)) + 5) / ((found + target).sum((1, 2)) + 5)
    objects = 3 * F.binary_cross_entropy_with_logits(unknown, target, counted) + 0.5 * dice.mean()

    apart = embedding.new_zeros(())
    for row, vectors in enumerate(_sparse(embedding)):
        segments = segment_masks(_sparse(labels[row]), _sparse(batch.instances[row]), classes)
        if segments.is_thing.any():
            apart = apart + discriminative_loss(vectors.T, segments.masks[segments.is_thing])
    return semantic + side_task.mean() + objects + 0.1 * apart / len(labels)


def _instance_losses(output: U3hsOutput, batch: Batch, classes: Classes, row: int) -> Tensor:
    """Centre, prototype and discriminative terms of one frame."""
    labels = _sparse(batch.labels[row].masked_fill(batch.labels[row] == UNKNOWN, VOID).long())
    masks, kinds, is_thing = segment_masks(labels, _sparse(batch.instances[row]), classes)
    if not len(masks):
        return output.centres.new_zeros((), dtype=torch.float32)
    axes = [torch.arange(extent, device=masks.device) for extent in output.centres.shape[1:]]
    places = _sparse(torch.stack(torch.meshgrid(*axes, indexing="ij"))).T.float()
    distances = torch.cdist(masks @ places / masks.sum(1, keepdim=True), places)
    heat = (torch.exp(-distances.square() / (2 * CENTRE_SIGMA**2)) * is_thing[:, None]).amax(0)
    counted = masks.sum(0) > 0
    centre = (_sparse(output.centres[row]).float() - heat)[counted].square().mean()

    embedding = _sparse(output.embedding[row]).T.float()
    at_centres = _sparse(output.prototypes[row]).T[distances.argmin(1)]
    prototypes = torch.where(
        is_thing[:, None], at_centres, output.stuff_prototypes[row, kinds]
    ).float()
    variance = F.softplus(prototypes[:, -1]) + 0.1
    affinity = -torch.cdist(embedding, prototypes[:, :-1]).square() / (2 * variance)
    prototype = F.cross_entropy(affinity[counted], masks.argmax(0)[counted])
    return 200 * centre + prototype + discriminative_loss(embedding, masks)


def u3hs_loss(output: U3hsOutput, batch: Batch, classes: Classes, progress: float) -> Tensor:
    labels = batch.labels[:, ::2, ::2].long()
    known = labels < UNKNOWN
    kappa = concentration(output.logits[..., ::2, ::2].permute(0, 2, 3, 1)[known].float())
    labels = labels[known]
    terms = digamma_loss(kappa, labels) + 0.1 * min(1, 2 * progress) * dirichlet_kl(kappa, labels)
    weights = _class_weights(labels, len(classes.names))[labels] if len(labels) else terms
    semantic = (terms * weights).sum() / weights.sum().clamp(min=1)
    rows = range(len(batch.labels))
    instances = torch.stack([_instance_losses(output, batch, classes, row) for row in rows])
    # The narrow trunk is shared, and would otherwise serve the instance terms alone.
    return semantic + 0.1 * instances.mean()
