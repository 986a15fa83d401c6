#!/usr/bin/env bash
# Give each peer an environment of its own in the folder $1, and fetch their models. It needs micromamba.
set -euo pipefail
mkdir -p "$1" && cd "$1"

# make_environment NAME PACKAGES...: each further argument is installed by one call of pip.
make_environment() {
  python3 -m venv "$1"
  for packages in "${@:2}"; do
    # shellcheck disable=SC2086
    "$1/bin/pip" install -q $packages
  done
}

make_environment mem0 torch==2.13.0 "mem0ai==2.2.1 fastembed==0.10.0 sentence-transformers==6.3.0 spacy==3.8.21"
make_environment mempalace "mempalace==3.11.0 chromadb==1.5.9 tokenizers==0.23.3"
# With a later dateparser, Hindsight skips its search by time.
make_environment hindsight torch==2.13.0 \
  "hindsight-api==1.1.0 hindsight-client==1.1.0 sentence-transformers==6.3.0" dateparser==1.4.2

[ -d postgresql ] || micromamba create -q -y -p "$PWD/postgresql" -c conda-forge postgresql pgvector
[ -d spacy ] || micromamba create -q -y -p "$PWD/spacy" -c conda-forge --no-deps spacy-model-en_core_web_sm
cp -r spacy/en_core_web_sm* mem0/lib/python*/site-packages  # With no Python beside it, it lands at the top.

mem0/bin/hf download sentence-transformers/all-MiniLM-L6-v2
mem0/bin/hf download cross-encoder/ms-marco-MiniLM-L6-v2
mem0/bin/hf download Xenova/all-MiniLM-L6-v2 onnx/model.onnx vocab.txt {config,tokenizer,tokenizer_config,special_tokens_map}.json
