"""Self-contained pages. Every value is escaped, and a policy forbids all but our own script."""

import base64
import hashlib
from datetime import UTC, datetime
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tagctl import __version__
from tagctl.report.terminal import plural, printable


def page(template: str, **values: object) -> str:
    """Render a template from report/templates with these values, as one HTML page."""
    environment = Environment(
        loader=PackageLoader("tagctl.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"plural": plural, "number": "{:,}".format}
    script = files("tagctl.report").joinpath("templates/filter.js").read_text("utf-8")
    html = environment.get_template(template).render(
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        footer=f"tagctl {__version__}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        **values,
    )
    # ASCII, so that the page is right whatever encoding a shell redirects it in.
    return html.encode("ascii", "xmlcharrefreplace").decode() + "\n"
