"""The public home of `Deployment`, which every command takes first."""

from tagctl.deployment.deployment import Deployment

__all__ = ["Deployment"]
