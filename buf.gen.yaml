# The TypeScript stubs. scripts/generate runs this, and writes the Python stubs with a pinned protoc.
version: v2
plugins:
  - local: sdk/typescript/node_modules/.bin/protoc-gen-es
    out: sdk/typescript/src/gen
    opt:
      - target=ts
      - import_extension=js
