"""`tagctl export`: the registry as the body of a PATCH to a bank's config. Nothing is sent."""

from collections.abc import Sequence
from typing import Any

from tagctl.bank.labels import label_groups
from tagctl.deployment.deployment import Deployment


def export(
    deployment: Deployment, namespaces: Sequence[str] = (), *, tag: bool = False
) -> dict[str, Any]:
    """The registry's namespaces as `entity_labels`. With `tag`, they put tags on facts."""
    return {"updates": {"entity_labels": label_groups(deployment.registry, namespaces, tag=tag)}}
