"""Rewords, for a person in a browser, the messages that the service shares with its API and the command line."""

import re

# The labels that the console's forms give to options and fields.
_LABELS = {
    "unit": "Unit",
    "sample_id": "Sample ID",
    "orientation": "Rows",
    "decimal": "Decimal mark",
    "sheet": "Sheet or layer",
    "id_column": "Column that names the rows",
    "columns": "Columns that hold values",
    "drop_unlabelled": "Leave out samples whose label is missing",
    "label_column": "Labels' column of classes",
    "batch": "Labels' column of batches",
    "sureness": "Probability that a call needs",
    "inputs_days": "Days that inputs are kept",
    "identifiers_days": "Days that identifiers are kept",
    "days": "Days until it expires",
}
_SETTING_IN_BRACKETS = re.compile(r" \(GENEJURY_\w+\)")
_SETTING = re.compile(r"\bGENEJURY_(\w+)")
_OPTION_IN_BRACKETS = re.compile(r"\(--([a-z-]+)[^)]*\)")
_INVALID_FIELD = re.compile(
    r"(?:^|(?<=; ))(?:body\.|query\.|path\.)?([a-z_]+)(?:\.\d+)?: (?=(?:Input|String|Field|Value|List|Set)\b)"
)
_PATTERN = re.compile(r"String should match pattern '.*?'(?=; |\.?$)")
_CODE_NAME = re.compile(r"`([a-z_]+)`")
_VALIDATORS_WORDS = {
    ": Field required": ": This must be filled in",
    ": Input should": ": It should",
    ": String should": ": It should",
    ": Value error, ": ": ",
}


def for_browser(message: str) -> str:
    """Name a form's field in place of a command option or a JSON field, and leave out variables and patterns."""
    message = _SETTING_IN_BRACKETS.sub("", message)
    message = _SETTING.sub(lambda found: f"the server's setting “{_words(found[1])}”", message)
    message = _OPTION_IN_BRACKETS.sub(lambda found: f"(see “{_label(found[1])}” in the form)", message)
    message = _INVALID_FIELD.sub(lambda found: f"{_label(found[1])}: ", message)
    message = _PATTERN.sub("It has a character or a length that is not allowed here", message)
    message = _CODE_NAME.sub(lambda found: _words(found[1]), message)
    for theirs, ours in _VALIDATORS_WORDS.items():
        message = message.replace(theirs, ours)
    return message


def _label(name: str) -> str:
    name = name.replace("-", "_")
    return _LABELS.get(name, _words(name).capitalize())


def _words(name: str) -> str:
    return name.lower().replace("_", " ")
