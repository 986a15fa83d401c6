"""A real GGUF file, converted once from one of the SmolLM2 instruction models and kept in the hub's cache."""

import json
from pathlib import Path

import huggingface_hub


def converted(name="HuggingFaceTB/SmolLM2-135M-Instruct"):
    """Return the path of the model's GGUF file, downloading and converting the model on first use."""
    path = huggingface_hub.cached_assets_path("quoth", "tests", "gguf") / f"{name.rpartition('/')[2]}-Q8_0.gguf"
    if not path.exists():
        files = ["config.json", "tokenizer*.json", "model.safetensors"]
        _convert(Path(huggingface_hub.snapshot_download(name, allow_patterns=files)), path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path


def _convert(folder, path):
    import gguf

    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(path, "llama")
    _add_architecture(writer, config)
    _add_tokenizer(writer, folder, config)
    _add_weights(writer, folder, config)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_architecture(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer, folder, config):
    import gguf

    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    settings = json.loads((folder / "tokenizer_config.json").read_bytes())

    vocabulary = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(
        [gguf.TokenType.CONTROL if n in special else gguf.TokenType.NORMAL for n in range(len(vocabulary))]
    )
    writer.add_token_merges(
        [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])


def _add_weights(writer, folder, config):
    """Add the tensors: matrices quantised to 8 bits, and the rest as 32-bit floats."""
    import gguf
    import safetensors

    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safetensors.safe_open(folder / "model.safetensors", "pt") as weights:
        for name in weights.keys():
            weight = weights.get_tensor(name).float().numpy()
            if count := heads.get(name.split(".")[-2]):  # llama.cpp pairs neighbouring rows for its rotations.
                weight = weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
            kind = gguf.GGMLQuantizationType.Q8_0 if weight.ndim == 2 else gguf.GGMLQuantizationType.F32
            writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weight, kind), raw_dtype=kind)
