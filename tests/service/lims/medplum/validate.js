// Reads a JSON list of FHIR R4 Bundles on standard input, and prints the list of each one's faults.
// Medplum checks the structure and the invariants, and FHIR.js the codes, which Medplum does not.
import { readFileSync } from "node:fs";
import { indexStructureDefinitionBundle, validateResource } from "@medplum/core";
import { readJson } from "@medplum/definitions";
import { Fhir } from "fhir";

indexStructureDefinitionBundle(readJson("fhir/r4/profiles-types.json"));
indexStructureDefinitionBundle(readJson("fhir/r4/profiles-resources.json"));
const fhirJs = new Fhir();

function medplumFaults(bundle) {
  try {
    [bundle, ...bundle.entry.map(({ resource }) => resource)].forEach((resource) => validateResource(resource));
    return [];
  } catch (error) {
    return [error.message];
  }
}

function fhirJsFaults(bundle) {
  const { messages } = fhirJs.validate(bundle, { errorOnUnexpected: true });
  return messages
    .filter(({ severity }) => severity === "error" || severity === "fatal")
    .map(({ location, message }) => `${location}: ${message}`);
}

const bundles = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify(bundles.map((bundle) => [...medplumFaults(bundle), ...fhirJsFaults(bundle)])));
