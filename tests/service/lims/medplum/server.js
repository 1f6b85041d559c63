// Serves Medplum's FHIR router and its in-memory repository on a free loopback port, which it prints.
// The user and the password are both "fhir". Under /strict, transactions are on, as in a project with that feature.
import { createServer } from "node:http";
import { getStatus, indexSearchParameterBundle, indexStructureDefinitionBundle } from "@medplum/core";
import { readJson } from "@medplum/definitions";
import { FhirRouter, MemoryRepository } from "@medplum/fhir-router";

indexStructureDefinitionBundle(readJson("fhir/r4/profiles-types.json"));
indexStructureDefinitionBundle(readJson("fhir/r4/profiles-resources.json"));
indexSearchParameterBundle(readJson("fhir/r4/search-parameters.json"));
const router = new FhirRouter();
const repository = new MemoryRepository();

const server = createServer(async (request, response) => {
  if (request.headers.authorization !== `Basic ${btoa("fhir:fhir")}`) {
    return response.writeHead(401).end();
  }
  const text = Buffer.concat(await request.toArray()).toString();
  const [, mode, url] = request.url.match(/^\/(\w+)\/?(.*)/);
  const body = text ? JSON.parse(text) : undefined;
  const config = { transactions: mode === "strict" };
  const fhirRequest = { method: request.method, url, pathname: "", params: {}, query: {}, body, config };
  const [outcome, resource] = await router.handleRequest(fhirRequest, repository);
  response.writeHead(getStatus(outcome), { "Content-Type": "application/fhir+json" });
  response.end(JSON.stringify(resource ?? outcome));
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
