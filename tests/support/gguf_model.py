"""A real GGUF file, converted once from one of the SmolLM2 instruction models and kept in the hub's cache."""

import json
from pathlib import Path

import huggingface_hub


def converted(name="HuggingFaceTB/SmolLM2-135M-Instruct"):
    path = huggingface_hub.cached_assets_path("quoth", "tests", "gguf") / f"{name.rpartition('/')[2]}-Q8_0.gguf"
    if not path.exists():
        files = ["config.json", "tokenizer*.json", "model.safetensors"]
        _convert(Path(huggingface_hub.snapshot_download(name, allow_patterns=files)), path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path


def _convert(folder, path):
    import gguf
    import safetensors

    config, tokenizer, settings = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    out = gguf.GGUFWriter(path, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads["q_proj"])
    out.add_head_count_kv(heads["k_proj"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])

    vocabulary, special = tokenizer["model"]["vocab"], {token["id"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(sorted(vocabulary, key=vocabulary.get))
    out.add_token_types(
        [gguf.TokenType.CONTROL if n in special else gguf.TokenType.NORMAL for n in range(len(vocabulary))]
    )
    out.add_token_merges(
        [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]
    )
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(settings["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safetensors.safe_open(folder / "model.safetensors", "pt") as weights:
        for name in weights.keys():
            weight = weights.get_tensor(name).float().numpy()
            if count := heads.get(name.split(".")[-2]):  # llama.cpp pairs neighbouring rows for its rotations.
                weight = weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
            kind = gguf.GGMLQuantizationType.Q8_0 if weight.ndim == 2 else gguf.GGMLQuantizationType.F32
            out.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weight, kind), raw_dtype=kind)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
