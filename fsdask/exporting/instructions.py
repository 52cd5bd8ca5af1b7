"""The README and the requirements.txt of an export."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from fsdask.archive.log.library_versions import Versions

_PIN = re.compile(r"[A-Za-z0-9][\w.-]*==[0-9][\w.!+-]*")

_README = """\
# A study to run again

This folder holds the study behind an archive of fsdask results, with its data. The results were
computed with Python {python} and the libraries in `requirements.txt`.

Run these commands in this folder. Replace FSDASK with the path of fsdask's source folder or wheel.

```sh
python{minor} -m venv .venv
. .venv/bin/activate
pip install FSDASK --requirement requirements.txt
{runs}
fsdask accuracy results
fsdask stability results
```
"""
_SEVERAL_STUDIES = """
Not every combination was run, so one study file cannot list the archive's cells. Run all of the
files into the same archive, in the order above.
"""
_PLUGINS = """
The Python files are plug-ins. Running the study runs them, so read them first.
"""


def newest(versions: Sequence[str]) -> str:
    """The highest of some version numbers.

    >>> newest(["2.9.1", "2.10.0", "unknown"])
    '2.10.0'
    """
    return max(versions, key=lambda each: [int(number) for number in re.findall(r"\d+", each)])


def requirements_text(versions: Versions, of_plugins: Mapping[str, str]) -> str:
    pinned = {**of_plugins, **{name: newest(each) for name, each in versions.items()}}
    pinned.pop("python", None)
    # A worker may not know a version. And an archive's text must not become an option of pip.
    pins = filter(_PIN.fullmatch, (f"{name}=={version}" for name, version in pinned.items()))
    return "".join(f"{pin}\n" for pin in sorted(pins, key=str.lower))


def readme_text(
    study_files: Sequence[str], versions: Versions, has_plugins: bool, notes: Sequence[str]
) -> str:
    numbers = re.findall(r"\d+", newest(versions.get("python", ["3"])))
    # This way a plug-in finds a module beside it, even if it imports that only once it runs.
    command = "python -m fsdask" if has_plugins else "fsdask"
    text = _README.format(
        python=".".join(numbers[:3]),
        minor=".".join(numbers[:2]),
        runs="\n".join(f"{command} run {name} --archive results --fuse" for name in study_files),
    )
    if len(study_files) > 1:
        text += _SEVERAL_STUDIES
    if has_plugins:
        text += _PLUGINS
    if notes:
        text += "\n## Notes\n\n"
    for note in notes:
        sentence = note[0].upper() + note[1:]
        lines = textwrap.wrap(sentence, 98, break_long_words=False, break_on_hyphens=False)
        text += "- " + "\n  ".join(lines) + "\n"
    return text
