"""The losses of P2F: Hungarian matching, Beta NLL, symmetric Dice and evidential sampling."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional as F

from cc_monitor.frames.class_lists import UNKNOWN
from cc_monitor.model_card import Classes
from cc_monitor.network.p2f import P2fOutput, Prediction, beta_parameter
from cc_monitor.training.batches import Batch
from cc_monitor.training.segments import Segments, segment_masks

POINTS = 600
CLASS_WEIGHT, MASK_WEIGHT, DICE_WEIGHT, NO_OBJECT_WEIGHT = 2.0, 0.5, 5.0, 0.1


def beta_nll(alpha: Tensor, beta: Tensor, labels: Tensor) -> Tensor:
    target = 0.01 + 0.98 * labels
    log_beta = alpha.lgamma() + beta.lgamma() - (alpha + beta).lgamma()
    return log_beta - (alpha - 1) * target.log() - (beta - 1) * (1 - target).log()


def _dice(overlap: Tensor, sizes: Tensor, points: int) -> Tensor:
    """From sum(m y) and sum(m) + sum(y), which also give the complements' terms."""
    direct = (2 * overlap + 1) / (sizes + 1)
    complement = (2 * (points - sizes + overlap) + 1) / (2 * points - sizes + 1)
    return 1 - (direct + complement) / 2


def symmetric_dice(masks: Tensor, labels: Tensor) -> Tensor:
    return _dice((masks * labels).sum(-1), (masks + labels).sum(-1), masks.shape[-1])


def evidential_points(evidence: Tensor, count: int) -> Tensor:
    """For each mask's row of candidates: three quarters with least evidence, the rest uniform."""
    least = evidence.topk(count * 3 // 4, largest=False, sorted=False).indices
    shape = (len(evidence), count - least.shape[1])
    return torch.cat([least, torch.randint(evidence.shape[1], shape, device=evidence.device)], 1)


def revival(values: Tensor, wanted: Tensor) -> Tensor:
    """Pulls a mask's alpha or beta, before its softplus, above zero on the points that need it.

    Ours. Most points lie outside a mask, and drive alpha to where its softplus has no gradient.
    """
    return (F.softplus(-values) * wanted).sum(-1) / wanted.sum(-1).clamp(min=1)


def _match(logits: Tensor, masks: Tensor, segments: Segments) -> tuple[Tensor, Tensor]:
    truth, points = segments.masks, masks.shape[1]
    pixel = -(masks.log() @ truth.T + (1 - masks).log() @ (1 - truth).T) / points
    dice = _dice(masks @ truth.T, masks.sum(1, keepdim=True) + truth.sum(1), points)
    cost = -CLASS_WEIGHT * logits.softmax(1)[:, segments.kinds] + DICE_WEIGHT * (pixel + dice)
    queries, targets = linear_sum_assignment(cost.nan_to_num(1e6).cpu().numpy())
    return torch.as_tensor(queries).to(masks.device), torch.as_tensor(targets).to(masks.device)


def _frame_loss(prediction: Prediction, features: Tensor, segments: Segments) -> Tensor:
    logits = prediction.logits
    pro, contra = (vectors @ features for vectors in prediction[1:])
    alpha, beta = beta_parameter(pro), beta_parameter(contra)
    masks = alpha / (alpha + beta)
    queries, targets = _match(logits.detach(), masks.detach().clamp(1e-4, 1 - 1e-4), segments)
    kinds = torch.full_like(logits[:, 0], logits.shape[1] - 1, dtype=torch.long)
    kinds[queries] = segments.kinds[targets]
    weights = logits.new_tensor([1] * (logits.shape[1] - 1) + [NO_OBJECT_WEIGHT])

    alpha, beta, truth = alpha[queries], beta[queries], segments.masks[targets]
    alive = revival(pro[queries], truth) + revival(contra[queries], 1 - truth)
    points = evidential_points((alpha + beta).detach(), POINTS)
    alpha, beta, truth = (values.gather(1, points) for values in (alpha, beta, truth))
    return (
        CLASS_WEIGHT * F.cross_entropy(logits, kinds, weights)
        + MASK_WEIGHT * beta_nll(alpha, beta, truth).mean()
        + DICE_WEIGHT * symmetric_dice(alpha / (alpha + beta), truth).mean()
        + alive.mean()
    )


def p2f_loss(output: P2fOutput, batch: Batch, classes: Classes, _: float) -> Tensor:
    losses = [0 * output.features[0, 0, 0, 0].float()]
    for row, features in enumerate(output.features.flatten(2)):
        labels = batch.labels[row].flatten().long()
        if not len(known := (labels < UNKNOWN).nonzero()[:, 0]):
            continue
        candidates = known[torch.randint(len(known), (3 * POINTS,))]
        segments = segment_masks(
            labels[candidates], batch.instances[row].flatten()[candidates], classes
        )
        sampled = features.index_select(1, candidates).float()
        for prediction in output.predictions[1:]:
            of_frame = Prediction(*(part[row].float() for part in prediction))
            losses.append(_frame_loss(of_frame, sampled, segments))
    return torch.stack(losses).mean()
