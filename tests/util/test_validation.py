from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, ValidationError

from tagctl.util.validation import explain, must_be


class Part(BaseModel, extra="forbid"):
    name: str
    mode: Literal["fast", "slow"] = "fast"


class Whole(BaseModel, extra="forbid", strict=True):
    parts: list[Part] = []
    named: dict[str, Part] | None = None
    size: int = Field(1, ge=1)
    trait: Annotated[int, Field(ge=1, le=5), must_be("from 1 to 5")] = 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"sise": 1}, 'there is no key "sise". Did you mean "size"?'),
        (
            {"named": {"parts": {"name": "a", "x": "sk-secret"}}},
            'named.parts: there is no key "x". The keys here are name, mode.',
        ),
        ({"parts": [{}]}, 'parts.1: "name" is missing.'),
        ({"parts": "sk-secret"}, "parts: must be a list."),
        ({"parts": [{"name": 1}]}, "parts.1.name: must be text. Put quotes around it."),
        (
            {"parts": [{"name": "a", "mode": "Slw"}]},
            "parts.1.mode: must be 'fast' or 'slow'. Did you mean \"slow\"?",
        ),
        ({"size": 0}, "size: must be greater than or equal to 1."),
        ({"trait": 6}, "trait: must be from 1 to 5."),
        ({"trait": "3"}, "trait: must be from 1 to 5. Write it in digits alone, with no quotes."),
    ],
)
def test_message_has_the_place_and_the_cause_and_never_the_value(data, message):
    with pytest.raises(ValidationError) as caught:
        Whole.model_validate(data)
    assert [explain(error, Whole) for error in caught.value.errors()] == [message]
