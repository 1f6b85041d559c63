"""Other people's readings of HL7 v2.5.1 and FHIR R4."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from fhir.resources.R4B.bundle import Bundle
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message
from hl7types import decode_er7

_JAVASCRIPT = Path(__file__).with_name("medplum")


def check_hl7(message):
    """Hold the message to the structure, the required fields, the types and the lengths of its version."""
    assert parse_message(message, validation_level=VALIDATION_LEVEL.STRICT, find_groups=True).validate()
    decode_er7(message, strict=True)


def node_script(name):
    """The test is skipped without the script's packages, but never in CI."""
    if not (_JAVASCRIPT / "node_modules").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the FHIR tools are missing: run .ci/validators")
    return _JAVASCRIPT / name


def fhir_faults(bundles):
    """What Medplum and FHIR.js find in each bundle."""
    command = ["node", node_script("validate.js")]
    return json.loads(
        subprocess.run(command, input=json.dumps(bundles), capture_output=True, text=True, check=True).stdout
    )


def check_fhir(bundles):
    for bundle in bundles:
        Bundle.model_validate(bundle)
    assert fhir_faults(bundles) == [[]] * len(bundles)
