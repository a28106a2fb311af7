"""`tagctl export`: the registry as the body of a PATCH to a bank's config. Nothing is sent."""

from collections.abc import Sequence
from typing import Any

from tagctl.ops.deployment import Deployment
from tagctl.registry.export import label_groups


def export(
    deployment: Deployment, namespaces: Sequence[str] = (), *, tag: bool = False
) -> dict[str, Any]:
    return {"updates": {"entity_labels": label_groups(deployment.registry, namespaces, tag=tag)}}
