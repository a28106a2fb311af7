"""Find a sentence model's files, in a folder or on the Hugging Face hub."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from tagctl.errors import InputError

_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
# How ONNX's protobuf names a file of weights: the key "location", a length, and then the name.
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f])")


def model_files(model: str, root: Path) -> list[Path]:
    """Return a model's graph, and then the files in which it keeps its weights, if any."""
    name, graph = find_file(model, root, _GRAPHS)
    content = graph.read_bytes()
    locations = {content[at.end() : at.end() + ord(at[1])] for at in _LOCATION.finditer(content)}
    files = [graph]
    for location in sorted(locations):
        weights = PurePosixPath(location.decode(errors="replace"))
        if weights.is_absolute() or ".." in weights.parts:
            raise InputError(f'--embeddings: "{model}" keeps weights outside its folder: {weights}')
        files.append(find_file(model, root, [str(PurePosixPath(name).parent / weights)])[1])
    return files


def find_file(model: str, root: Path, names: Sequence[str]) -> tuple[str, Path]:
    """Return the first of these files that a model has. Only one not yet on disk is downloaded."""
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    folder = root / model
    if folder.is_dir():
        for name in names:
            if (folder / name).is_file():
                return name, folder / name
        raise InputError(f"--embeddings: the folder {folder} has no {' or '.join(names)}.")
    try:
        for name in names:
            cached = try_to_load_from_cache(model, name)
            if isinstance(cached, str):
                return name, Path(cached)
        return _download(model, names)
    except HFValidationError:
        raise InputError(f'--embeddings: "{model}" is no folder, nor a name on the hub.') from None


def _download(model: str, names: Sequence[str]) -> tuple[str, Path]:
    from huggingface_hub import constants, errors, hf_hub_download
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    validate_repo_id(model)
    for name in names:
        try:
            return name, Path(hf_hub_download(model, name))
        except errors.RepositoryNotFoundError:
            raise InputError(
                f'--embeddings: "{model}" is no folder, nor a model on the hub that you may read.'
            ) from None
        except Exception as error:  # The client passes on those of whichever HTTP library it has.
            is_absent = isinstance(error, errors.EntryNotFoundError)
            if isinstance(error, errors.LocalEntryNotFoundError) or not is_absent:
                raise InputError(
                    f'--embeddings: "{model}" could not be downloaded from {constants.ENDPOINT}: '
                    f"{error.__cause__ or error}. Check the network, or give a folder that has it."
                ) from None
    raise InputError(f'--embeddings: the hub\'s "{model}" has no {" or ".join(names)}.')
