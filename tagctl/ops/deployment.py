"""The public home of `Deployment`, which every command takes first."""

from tagctl.engine.deployment import Deployment

__all__ = ["Deployment"]
