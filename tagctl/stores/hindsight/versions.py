"""How Hindsight's versions differ in what a write does."""

from tagctl.stores.hindsight.api import BankApi

# Before this, a PATCH erases facts' label tags, and a bank that is not there is not a 404.
OLDEST_SUPPORTED = (0, 10, 2)
# From here on a PATCH takes observation_scopes, and spares observations whose scopes stay.
SCOPES_SINCE = (1, 1, 0)


def is_too_old(api: BankApi) -> bool:
    return api.version is not None and api.version < OLDEST_SUPPORTED


def follows_scopes(api: BankApi) -> bool:
    return api.version is not None and api.version >= SCOPES_SINCE


def version_caution(api: BankApi) -> str | None:
    """What to know before writing to a server of this version, if anything."""
    oldest = ".".join(map(str, OLDEST_SUPPORTED))
    if api.version is None:
        return (
            f"{api.target.server}/version does not give a version, so this is taken for Hindsight "
            f"{oldest}. On an older one, a write erases the tags that entity_labels put on facts."
        )
    if not is_too_old(api):
        return None
    return (
        f"Hindsight {'.'.join(map(str, api.version))} is older than {oldest}. A write there erases "
        "the tags that entity_labels put on facts, and a rename leaves observation scopes behind. "
        "Upgrade the server."
    )
