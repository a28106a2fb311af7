"""The bank settings that an agent's plugin writes from its own config, each time that it starts."""

from collections.abc import Iterator
from typing import Any

from tagctl.agents.config import Placed, Variables, mappings_in, place_of, plain_key
from tagctl.bank.contract.model import Contract
from tagctl.findings import Finding
from tagctl.policy.change import as_tags

# Each key of the plugin, with the bank setting that it writes.
_BANK_SETTINGS = {
    "bankmission": "reflect_mission",
    "retainmission": "retain_mission",
    "observationsmission": "observations_mission",
    "retainextractionmode": "retain_extraction_mode",
    "enableobservations": "enable_observations",
    "enableautoconsolidation": "enable_auto_consolidation",
    "dispositionskepticism": "disposition_skepticism",
    "dispositionliteralism": "disposition_literalism",
    "dispositionempathy": "disposition_empathy",
    "entitylabels": "entity_labels",
}


def contradictions(
    data: Any, variables: Variables, contract: Contract, file: str
) -> Iterator[Finding]:
    """Yield a finding for each bank setting on which a plugin's config and the contract differ.

    The plugin and `apply` would overwrite each other's value in turn.
    """
    for section in mappings_in(data):
        if not _may_use_a_covered_bank(section, variables, contract):
            continue
        for key, given in section.items():
            setting = _BANK_SETTINGS.get(plain_key(key))
            if setting is None or setting not in contract.config:
                continue
            value, wanted = _known_value(given, variables), contract.config[setting]
            if value is not None and as_tags(value) != as_tags(_stripped(wanted)):
                message = (
                    f"{key} differs from {setting} in the bank contract ({contract.file}:"
                    f"{contract.lines['config', setting]}), and the plugin writes it to the bank "
                    "at each start. Make them agree, or keep only one."
                )
                place = place_of([given, section]) or Placed.at("", file, 1)
                yield Finding(
                    "contradicts-contract", "error", message, file=place.file, line=place.line
                )


def _known_value(given: Any, variables: Variables) -> Any:
    """Return the value that the plugin would write. None if it is blank or cannot be known."""
    if not isinstance(given, str):
        return given
    expansion = variables.expand(given)
    if expansion.unset:
        return None
    return expansion.text.strip() or None


def _stripped(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _may_use_a_covered_bank(
    section: dict[str, Any], variables: Variables, contract: Contract
) -> bool:
    """Return whether this section of a config may write to a bank that the contract covers."""
    options = {plain_key(key): _known_value(value, variables) for key, value in section.items()}
    if isinstance(mapped := options.get("agentbankmap"), dict):
        for given in mapped.values():
            bank = _known_value(given, variables)
            if bank and contract.covers(str(bank)):
                return True
    prefix = f"{options['bankidprefix']}-" if options.get("bankidprefix") else ""
    bank_is_unknown = "bankid" in options and options["bankid"] is None
    if options.get("dynamicbankid") is False and not bank_is_unknown:
        return contract.covers(f"{prefix}{options.get('bankid') or 'openclaw'}")
    # Its banks' names are not known here, so only the prefix can rule them out.
    return any(
        glob.startswith(prefix) or ("*" in glob and prefix.startswith(glob.partition("*")[0]))
        for glob in contract.banks
    )
