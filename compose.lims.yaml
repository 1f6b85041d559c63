# Switches on the order port, the watched folder and the export folder. See docs/lims.md. To use it, put in .env:
#   COMPOSE_FILE=compose.yaml:compose.lims.yaml
# and any of the variables below. Both folders must exist, and belong to the group LIMS_GROUP.

x-export-folder: &export-folder
  type: bind
  source: ${EXPORT_FOLDER:-/srv/lims-results}
  target: /export
  bind: {create_host_path: false} # Docker would make it for root, and no result could be written.

services:
  api:
    environment:
      GENEJURY_MLLP_HOST: 0.0.0.0
      GENEJURY_MLLP_PORT: "2575"
      GENEJURY_EXPORT_FOLDER: /export # To test a destination's folder.
    ports: ["${MLLP_ADDRESS:-127.0.0.1:2575}:2575"] # Give the address that the LIMS reaches.
    group_add: ["${LIMS_GROUP:-10001}"]
    volumes: [*export-folder]

  worker:
    environment:
      GENEJURY_INBOX_FOLDER: /inbox
      GENEJURY_EXPORT_FOLDER: /export
    group_add: ["${LIMS_GROUP:-10001}"]
    volumes:
      - *export-folder
      - type: bind
        source: ${INBOX_FOLDER:-/srv/sequencer}
        target: /inbox
        read_only: true
        bind: {create_host_path: false}
