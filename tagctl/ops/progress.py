"""The public home of `Progress`, to subclass for a command's `progress=`."""

from tagctl.engine.progress import Progress

__all__ = ["Progress"]
